package events

import "github.com/vmihailenco/msgpack/v5/msgpcode"

// checkBounds walks one msgpack value without decoding it. The decoder trusts
// claimed lengths and recurses without limit, so five bytes could otherwise
// exhaust memory.
func checkBounds(data []byte) error {
	var stack [MaxDepth]int // values still to come at each open level
	depth, left := 0, 1
	for {
		for left == 0 && depth > 0 {
			depth--
			left = stack[depth]
		}
		if left == 0 {
			break
		}
		left--
		size, children := measure(data)
		if size < 0 || size > len(data) || children > len(data) {
			return Refuse(Malformed, "the message is cut short or is not msgpack")
		}
		data = data[size:]
		switch {
		case children > MaxList:
			return Refuse(TooLarge, "the message has a list of more than %d values", MaxList)
		case children > 0 && depth == MaxDepth:
			return Refuse(TooLarge, "the message is nested more than %d deep", MaxDepth)
		case children > 0:
			stack[depth], left = left, children
			depth++
		}
	}
	if len(data) > 0 {
		return Refuse(Malformed, "%d bytes follow the message", len(data))
	}
	return nil
}

// measure returns the size of the first value apart from its children, and
// their number. The size is negative for types that Weft never sends.
func measure(data []byte) (size, children int) {
	if len(data) == 0 {
		return -1, 0
	}
	length := func(width int) (n int) {
		for _, b := range data[1:min(1+width, len(data))] {
			n = n<<8 | int(b)
		}
		return n
	}
	switch c := data[0]; {
	case msgpcode.IsFixedNum(c), c == msgpcode.Nil, c == msgpcode.True, c == msgpcode.False:
		return 1, 0
	case msgpcode.IsFixedString(c):
		return 1 + int(c&msgpcode.FixedStrMask), 0
	case msgpcode.IsFixedArray(c):
		return 1, int(c & msgpcode.FixedArrayMask)
	case msgpcode.IsFixedMap(c):
		return 1, 2 * int(c&msgpcode.FixedMapMask)
	case c >= msgpcode.Uint8 && c <= msgpcode.Int64:
		return 1 + 1<<((c-msgpcode.Uint8)%4), 0
	case c >= msgpcode.Str8 && c <= msgpcode.Str32:
		width := 1 << (c - msgpcode.Str8)
		return 1 + width + length(width), 0
	case c >= msgpcode.Bin8 && c <= msgpcode.Bin32:
		width := 1 << (c - msgpcode.Bin8)
		return 1 + width + length(width), 0
	case c == msgpcode.Array16, c == msgpcode.Array32:
		width := 2 << (c - msgpcode.Array16)
		return 1 + width, length(width)
	case c == msgpcode.Map16, c == msgpcode.Map32:
		width := 2 << (c - msgpcode.Map16)
		return 1 + width, 2 * length(width)
	}
	return -1, 0
}
