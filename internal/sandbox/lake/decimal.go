package lake

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// decimalBytes is the fewest bytes that hold so many digits and a sign.
func decimalBytes(precision int) int {
	return int(math.Ceil((float64(precision)*math.Log2(10) + 1) / 8))
}

// parseDecimal stores the unscaled value as big-endian two's complement. It never rounds.
func parseDecimal(text []byte, t Type, size int) (parquet.Value, error) {
	whole, fraction, _ := strings.Cut(string(text), ".")
	fraction = strings.TrimRight(fraction, "0")
	if len(fraction) > t.Scale || len(strings.TrimLeft(whole, "-0")) > t.Precision-t.Scale {
		return parquet.Value{}, fmt.Errorf("storing %s as %s: Numeric data overflow", text, t)
	}
	digits := whole + fraction + strings.Repeat("0", t.Scale-len(fraction))
	var n big.Int
	if small, err := strconv.ParseInt(digits, 10, 64); err == nil {
		n.SetInt64(small)
	} else if _, ok := n.SetString(digits, 10); !ok {
		return parquet.Value{}, fmt.Errorf("%s is not a value of %s", text, t)
	}
	if n.Sign() < 0 {
		n.Add(&n, modulus(size))
	}
	return parquet.FixedLenByteArrayValue(n.FillBytes(make([]byte, size))), nil
}

func modulus(size int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(8*size)) }

// appendDecimal reads any of the four ways in which Parquet stores a decimal.
func appendDecimal(text []byte, v parquet.Value, scale int) []byte {
	var n big.Int
	switch v.Kind() {
	case parquet.Int32:
		n.SetInt64(int64(v.Int32()))
	case parquet.Int64:
		n.SetInt64(v.Int64())
	default:
		stored := v.ByteArray()
		if n.SetBytes(stored); len(stored) > 0 && stored[0] >= 0x80 {
			n.Sub(&n, modulus(len(stored)))
		}
	}
	if n.Sign() < 0 {
		text = append(text, '-')
		n.Neg(&n)
	}
	start := len(text)
	if n.IsInt64() {
		text = strconv.AppendInt(text, n.Int64(), 10)
	} else {
		text = n.Append(text, 10)
	}
	if scale <= 0 {
		return text
	}
	if missing := scale + 1 - (len(text) - start); missing > 0 {
		text = slices.Insert(text, start, bytes.Repeat([]byte("0"), missing)...)
	}
	return slices.Insert(text, len(text)-scale, '.')
}
