package gpu

import (
	"slices"
	"strings"
)

var (
	brands = []string{"nvidia", "tesla", "geforce", "quadro", "grid"}
	// variants follow a number and name another chip, unlike SXM2 or 80GB.
	variants = []string{"ti", "super", "ada", "d", "laptop"}
)

// modelOf keeps a product's words up to its number, less the brand.
func modelOf(product string) string {
	var model string
	for _, word := range strings.FieldsFunc(product, isSeparator) {
		lower := strings.ToLower(word)
		if strings.ContainsAny(model, "0123456789") && !slices.Contains(variants, lower) {
			break
		}
		if !slices.Contains(brands, lower) {
			model += word
		}
	}
	return model
}

func isSeparator(r rune) bool {
	return (r < '0' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z')
}
