package main

import "fmt"

// reached is a condition for lab.until: that a count has come up to its goal.
func reached(count, goal int, what string) error {
	if count < goal {
		return fmt.Errorf("only %d of %d %s", count, goal, what)
	}
	return nil
}
