package resources

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"strings"
	"unicode"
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
	const maxDecimals = 18
	unsigned, negative := strings.CutPrefix(strings.TrimSpace(text), "-")
	suffix := strings.TrimLeft(unsigned, "0123456789.")
	number := unsigned[:len(unsigned)-len(suffix)]
	whole, decimals, _ := strings.Cut(number, ".")
	digits, err := strconv.ParseUint(whole+decimals, 10, 64)
	suffix = strings.TrimSpace(suffix)
	switch {
	case errors.Is(err, strconv.ErrRange) || len(decimals) > maxDecimals:
		return 0, fmt.Errorf("%.64q is too large to count, or has too many digits", text)
	case err != nil || strings.ContainsFunc(suffix, func(r rune) bool { return !unicode.IsLetter(r) }):
		return 0, fmt.Errorf("%.64q is not an amount; write it like %s", text, u.example())
	case digits == 0 && suffix == "":
		return 0, nil
	case negative:
		return 0, fmt.Errorf("%.64q is negative", text)
	}
	factor, err := u.factor(number, suffix)
	if err == nil {
		factor, err = u.scale(digits, len(decimals), factor)
	}
	if err != nil {
		return 0, fmt.Errorf("%.64q %w", text, err)
	}
	return factor, nil
}

// scale multiplies a decimal by a factor, exactly.
func (u Unit) scale(digits uint64, decimals int, factor int64) (int64, error) {
	divisor := uint64(1)
	for range decimals {
		divisor *= 10
	}
	amount, rest := uint64(math.MaxUint64), uint64(0)
	if high, low := bits.Mul64(digits, uint64(factor)); high < divisor {
		amount, rest = bits.Div64(high, low, divisor)
	}
	switch {
	case amount > math.MaxInt64-min(rest, 1):
		return 0, errors.New("is too large to count")
	case rest == 0:
		return int64(amount), nil
	case u == Bytes:
		return int64(amount) + 1, nil
	case u == Count:
		return 0, errors.New("is not a whole number")
	}
	return 0, errors.New("is finer than a thousandth")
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
	prefix := strings.TrimSuffix(strings.TrimSuffix(text, "B"), "b")
	for _, s := range byteSuffixes {
		if strings.EqualFold(prefix, s.text) {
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
	if amount%Thousandths == 0 {
		return strconv.FormatInt(amount/Thousandths, 10)
	}
	return strings.TrimRight(big.NewRat(amount, Thousandths).FloatString(3), "0")
}
