package state

import (
	"reflect"
	"testing"
)

func TestEveryCollectionIsForkedAndSaved(t *testing.T) {
	s := New()
	listed := map[uintptr]bool{}
	for _, c := range s.collections() {
		listed[reflect.ValueOf(c).Pointer()] = true
	}
	for field, value := range reflect.ValueOf(s).Elem().Fields() {
		if field.Name != "Header" && !listed[value.UnsafeAddr()] {
			t.Errorf("State.%s is not in collections()", field.Name)
		}
	}
}
