package resources

import (
	"strings"
	"testing"

	"github.com/weft/weft/internal/fuzzcap"
)

func TestAmountsAsPeopleTypeThem(t *testing.T) {
	for unit, cases := range map[Unit]map[string]int64{
		Bytes: {
			"4Gi": 4 << 30, "4 GiB": 4 << 30, "4gi": 4 << 30, "4gib": 4 << 30, " 1.5Gi ": 3 << 29, "512Mi": 512 << 20,
			"4G": 4e9, "4GB": 4e9, "4g": 4e9, "512M": 512e6, "512mb": 512e6, "2K": 2000, "100B": 100, "0": 0, "0.1Ki": 103,
			"8191Pi": 9222246136947933184,
		},
		Fractional: {"2": 2000, "0.5": 500, ".5": 500, "500m": 500, "2500 m": 2500, "1.": 1000, "7k": 7_000_000},
		Count:      {"4": 4, "4.0": 4, "2k": 2000, "010": 10},
	} {
		for text, want := range cases {
			if got, err := unit.Parse(text); got != want || err != nil {
				t.Errorf("%s %q is %d, %v; want %d", unit, text, got, err, want)
			}
		}
	}
}

func TestUnclearAmountsAreRefusedWithTheReason(t *testing.T) {
	for unit, cases := range map[Unit]map[string]string{
		Bytes: {
			"4096": "no unit", "512m": "write 512Mi", "4Gx": "unknown unit", "8192Pi": "too large", "-1Gi": "negative",
			"1,5Gi": "not an amount", "1e9": "not an amount", "": "not an amount", strings.Repeat("9", 100): "too large", "1.2.3Gi": "not an amount",
		},
		Fractional: {"0.0001": "finer than", "4Gi": "does not apply", "500M": "does not apply", "9223372036854776": "too large"},
		Count:      {"0.5": "whole number", "500m": "does not apply"},
	} {
		for text, want := range cases {
			if got, err := unit.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s %q is %d, %v; want %q", unit, text, got, err, want)
			}
		}
	}
}

func FuzzParseAndFormatAgree(f *testing.F) {
	for _, seed := range []string{"4Gi", "0.5", "500m", "1.25 TB", "1001B", "-0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		fuzzcap.Watch(t)
		for _, unit := range []Unit{Count, Fractional, Bytes} {
			amount, err := unit.Parse(text)
			if err != nil {
				continue
			}
			if again, err := unit.Parse(unit.Format(amount)); amount < 0 || again != amount || err != nil {
				t.Errorf("%s %q is %d, which formats as %q: %v", unit, text, amount, unit.Format(amount), err)
			}
		}
	})
}
