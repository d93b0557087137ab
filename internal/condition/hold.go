package condition

// NotHeld prints what is true of the rows that a legal hold with this condition lets go: those for which it is false or NULL.
// The zero condition holds every row.
//
// Two states of a subquery's table would lift the hold by accident, and do not. While the table is empty, as in the middle
// of a reload, every row is held. And a NULL among its values is left out, since NOT IN would then be true of no row.
func (c Checked) NotHeld(d Dialect) string {
	if c.IsZero() {
		return "FALSE"
	}
	p := d.printer()
	p.skipsNulls = true
	sql := "CASE WHEN " + p.expression(*c.root) + " THEN 1 ELSE 0 END = 0"
	if q := c.root.findSubquery(); q != nil {
		sql += " AND EXISTS (SELECT 1 FROM " + q.table.SQL() + ")"
	}
	return "(" + sql + ")"
}

// ForHold gives a condition that is true of the rows of which NotHeld is not.
func (c Checked) ForHold() Checked {
	c.isHold = true
	return c
}
