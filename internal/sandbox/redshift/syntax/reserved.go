package syntax

import "strings"

// WordSet is a set of keywords.
type WordSet map[string]bool

// Words makes a set from a list separated by white space.
func Words(list string) WordSet {
	set := WordSet{}
	for word := range strings.FieldsSeq(list) {
		set[word] = true
	}
	return set
}

// Has reports whether the token is an unquoted member of the set.
func (s WordSet) Has(t Token) bool { return t.Kind == Word && s[t.Text] }

// Reserved reports whether the token is a word that Redshift accepts as a name only in quotes.
func (t Token) Reserved() bool { return reserved.Has(t) }

var reserved = Words(`aes128 aes256 all allowoverwrite analyse analyze and any array as asc authorization az64
	backup between binary blanksasnull both bytedict bzip2 case cast check collate column constraint create
	credentials cross current_date current_time current_timestamp current_user current_user_id default
	deferrable deflate defrag delta delta32k desc disable distinct do else emptyasnull enable encode encrypt
	encryption end except explicit false for foreign freeze from full globaldict256 globaldict64k grant group
	gzip having identity ignore ilike in initially inner intersect interval into is isnull join leading left
	like limit localtime localtimestamp lun luns lzo lzop minus mostly16 mostly32 mostly8 natural new not
	notnull null nulls off offline offset oid old on only open or order outer overlaps parallel partition
	percent permissions pivot placing primary raw readratio recover references rejectlog resort respect restore
	right select session_user similar snapshot some sysdate system table tag tdes text255 text32k then
	timestamp to top trailing true truncatecolumns union unique unnest unpivot user using verbose wallet when
	where with without`)
