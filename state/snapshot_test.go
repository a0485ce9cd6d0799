package state

import (
	"bytes"
	"math/rand"
	"reflect"
	"testing"
	"testing/quick"

	"github.com/weft/weft/events"
)

func TestEveryCollectionIsForkedAndSaved(t *testing.T) {
	s := New()
	listed := map[uintptr]bool{}
	for _, c := range s.collections() {
		if containers, ok := c.(packed); ok {
			c = containers.Table
		}
		listed[reflect.ValueOf(c).Pointer()] = true
	}
	for field, value := range reflect.ValueOf(s).Elem().Fields() {
		if field.Name != "Header" && !listed[value.UnsafeAddr()] {
			t.Errorf("State.%s is not in collections()", field.Name)
		}
	}
}

func TestEveryFieldOfAContainerSurvivesPacking(t *testing.T) {
	random, s := rand.New(rand.NewSource(1)), New()
	var c Container
	for id := events.ContainerID(1); id < 5000; id += events.ContainerID(1 + random.Intn(2)) {
		if random.Intn(3) == 0 {
			value, _ := quick.Value(reflect.TypeFor[Container](), random)
			c = value.Interface().(Container)
		}
		c.Index++
		*s.Containers.Edit(id) = c
	}
	var snapshot bytes.Buffer
	if err := s.WriteSnapshot(&snapshot); err != nil {
		t.Fatal(err)
	}
	read, err := ReadSnapshot(&snapshot)
	if err != nil {
		t.Fatal(err)
	}
	for id := range read.Containers.Changed(&s.Containers) {
		t.Fatalf("container %d was %+v, and is %+v", id, s.Containers.Get(id), read.Containers.Get(id))
	}
}
