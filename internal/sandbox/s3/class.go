package s3

import "slices"

type storageClass string

const (
	standard           storageClass = "STANDARD"
	standardIA         storageClass = "STANDARD_IA"
	intelligentTiering storageClass = "INTELLIGENT_TIERING"
	oneZoneIA          storageClass = "ONEZONE_IA"
	glacierIR          storageClass = "GLACIER_IR"
	glacier            storageClass = "GLACIER"
	deepArchive        storageClass = "DEEP_ARCHIVE"
)

// waterfall is the one direction in which lifecycle rules move objects.
var waterfall = []storageClass{standard, standardIA, intelligentTiering, oneZoneIA, glacierIR, glacier, deepArchive}

// minimumDays is how long a single rule must leave an object in a class.
var minimumDays = map[storageClass]int{standardIA: 30, oneZoneIA: 30, glacierIR: 90, glacier: 90}

// depth is the class's place in the waterfall, or -1 if there is no such class.
func (s storageClass) depth() int { return slices.Index(waterfall, s) }

func (s storageClass) canBecome(next storageClass) bool {
	return next.depth() > s.depth() && (s != oneZoneIA || next != glacierIR)
}

// archived reports whether objects of the class must be restored before they are read.
func (s storageClass) archived() bool { return s == glacier || s == deepArchive }
