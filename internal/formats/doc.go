// Package formats has only tests. They hold every stored format to two rules:
// a later build reads what an earlier one wrote, and no input crashes a reader.
package formats
