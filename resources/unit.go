package resources

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// Unit says how the amounts of a type are written and stored.
type Unit string

// The units. Every amount is stored as an integer.
const (
	Count      Unit = "count"      // whole things
	Fractional Unit = "fractional" // things that can be shared, stored in thousandths
	Bytes      Unit = "bytes"
)

// Thousandths is the stored amount of one whole Fractional thing.
const Thousandths = 1000

const maxAmountLength = 64

var amountPattern = regexp.MustCompile(`^\s*(-?)(\d+\.?\d*|\.\d+)\s*([A-Za-z]*)\s*$`)

type suffix struct {
	text   string
	factor int64
}

// byteSuffixes is ordered by preference for formatting.
var byteSuffixes = []suffix{
	{"Pi", 1 << 50}, {"P", 1e15}, {"Ti", 1 << 40}, {"T", 1e12}, {"Gi", 1 << 30}, {"G", 1e9},
	{"Mi", 1 << 20}, {"M", 1e6}, {"Ki", 1 << 10}, {"k", 1e3}, {"", 1},
}

// Parse reads an amount as people type it, such as "4Gi", "4 GB", "500m" or "0.5".
func (u Unit) Parse(text string) (int64, error) {
	parts := amountPattern.FindStringSubmatch(text)
	if parts == nil || len(text) > maxAmountLength {
		return 0, fmt.Errorf("%.64q is not an amount; write it like %s", text, u.example())
	}
	number, _ := new(big.Rat).SetString(parts[2]) // the pattern admits only decimals
	if number.Sign() == 0 && parts[3] == "" {
		return 0, nil
	}
	if parts[1] != "" {
		return 0, fmt.Errorf("%q is negative", text)
	}
	factor, err := u.factor(parts[2], parts[3])
	if err != nil {
		return 0, fmt.Errorf("%q %w", text, err)
	}
	number.Mul(number, big.NewRat(factor, 1))
	amount := new(big.Int).Quo(number.Num(), number.Denom())
	switch {
	case number.IsInt():
	case u == Bytes:
		amount.Add(amount, big.NewInt(1))
	case u == Count:
		return 0, fmt.Errorf("%q is not a whole number", text)
	default:
		return 0, fmt.Errorf("%q is finer than a thousandth", text)
	}
	if !amount.IsInt64() {
		return 0, fmt.Errorf("%q is too large to count", text)
	}
	return amount.Int64(), nil
}

func (u Unit) factor(number, suffix string) (int64, error) {
	whole := int64(1)
	if u == Fractional {
		whole = Thousandths
	}
	switch {
	case u == Bytes:
		return byteFactor(number, suffix)
	case suffix == "":
		return whole, nil
	case suffix == "k" || suffix == "K":
		return 1000 * whole, nil
	case suffix == "m" && u == Fractional:
		return 1, nil
	}
	return 0, fmt.Errorf("has a unit that does not apply; write it like %s", u.example())
}

func byteFactor(number, text string) (int64, error) {
	switch text {
	case "":
		return 0, fmt.Errorf("has no unit; write %[1]sMi or %[1]sGi", number)
	case "m":
		// To Java this is mebibytes and to Kubernetes thousandths, so neither is guessed.
		return 0, fmt.Errorf("would be thousandths of a byte; write %sMi", number)
	}
	for _, s := range byteSuffixes {
		if strings.EqualFold(text, s.text) || strings.EqualFold(text, s.text+"B") {
			return s.factor, nil
		}
	}
	return 0, errors.New("has an unknown unit; use Ki, Mi, Gi, Ti or Pi, or kB, MB, GB, TB or PB")
}

func (u Unit) example() string {
	switch u {
	case Bytes:
		return "512Mi or 4Gi"
	case Fractional:
		return "2, 0.5 or 500m"
	}
	return "2"
}

// Format writes an amount exactly, in a form that Parse reads back.
func (u Unit) Format(amount int64) string {
	if u != Bytes || amount == 0 {
		return u.number(amount)
	}
	for _, s := range byteSuffixes {
		if s.factor > 1 && amount%s.factor == 0 {
			return strconv.FormatInt(amount/s.factor, 10) + s.text
		}
	}
	return strconv.FormatInt(amount, 10) + "B"
}

// Brief writes an amount for reading: a long byte count is cut to two decimals.
func (u Unit) Brief(amount int64) string {
	exact := u.Format(amount)
	if u == Bytes && len(exact) > len("999Mi") {
		for _, s := range byteSuffixes {
			if strings.HasSuffix(s.text, "i") && amount >= s.factor {
				hundredths := amount % s.factor * 100 / s.factor
				return Fractional.number(amount/s.factor*Thousandths+hundredths*10) + s.text
			}
		}
	}
	return exact
}

// number writes an amount as a plain decimal: cores, bytes or devices.
func (u Unit) number(amount int64) string {
	if u != Fractional {
		return strconv.FormatInt(amount, 10)
	}
	return strings.TrimSuffix(strings.TrimRight(big.NewRat(amount, Thousandths).FloatString(3), "0"), ".")
}
