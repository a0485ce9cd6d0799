// Package formats is for tests. Its own hold every stored format to two rules: a
// later build reads what an earlier one wrote, and no input crashes a reader.
package formats
