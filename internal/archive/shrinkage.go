package archive

// Shrinkage says, as the predicate of a sentence, why a subquery's table may lose rows to this provider. It is empty if the table keeps them.
type Shrinkage string

// The reasons.
const (
	KeepsItsRows Shrinkage = ""
	IsNotATable  Shrinkage = "is not a table, so a purge or a TTL could take rows from under it"
	IsPurged     Shrinkage = "loses its old rows to its archive"
	HasTTL       Shrinkage = "has a TTL of its own"
)
