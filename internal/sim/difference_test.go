package sim_test

import (
	"fmt"
	"reflect"

	"github.com/weft/weft/state"
)

// difference returns where two states differ, or nothing. It does not go through
// a snapshot, so it sees what one leaves out.
func difference(a, b *state.State) string {
	x, y := reflect.ValueOf(a).Elem(), reflect.ValueOf(b).Elem()
	for i := range x.NumField() {
		if where := differ(contents(x.Field(i)), contents(y.Field(i))); where != "" {
			return x.Type().Field(i).Name + where
		}
	}
	return ""
}

// contents returns a collection's items, since its layout depends on its past.
func contents(field reflect.Value) reflect.Value {
	all := reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).MethodByName("All")
	if !all.IsValid() {
		return field
	}
	var items []any
	if seq := all.Call(nil)[0]; seq.Type().CanSeq2() {
		for id, item := range seq.Seq2() {
			items = append(items, id.Interface(), item.Interface())
		}
	} else {
		for item := range seq.Seq() {
			items = append(items, item.Interface())
		}
	}
	return reflect.ValueOf(items)
}

// differ takes an empty list or map to be the same as none.
func differ(a, b reflect.Value) string {
	switch kind := a.Kind(); {
	case kind != b.Kind() || (kind == reflect.Slice || kind == reflect.Map) && a.Len() != b.Len():
	case kind == reflect.Pointer || kind == reflect.Interface:
		return differ(a.Elem(), b.Elem())
	case kind == reflect.Struct:
		for i := range a.NumField() {
			if where := differ(a.Field(i), b.Field(i)); where != "" {
				return "." + a.Type().Field(i).Name + where
			}
		}
		return ""
	case kind == reflect.Slice || kind == reflect.Array:
		for i := range a.Len() {
			if where := differ(a.Index(i), b.Index(i)); where != "" {
				return fmt.Sprint("[", i, "]", where)
			}
		}
		return ""
	case kind == reflect.Map:
		for key, value := range a.Seq2() {
			if differ(value, b.MapIndex(key)) != "" {
				return ", a map"
			}
		}
		return ""
	case a.Equal(b):
		return ""
	}
	return fmt.Sprintf(": %+v, not %+v", a, b)
}
