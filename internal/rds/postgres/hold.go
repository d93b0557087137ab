package postgres

// unheld has the clauses, each with its AND, that leave out the rows which a hold keeps. None is ever null.
func (s selection) unheld() (clause string) {
	for _, hold := range s.Holds {
		free := hold.Where.NotHeld(dialect)
		if len(hold.Days) > 0 {
			free = "(" + free + " OR " + s.outside(hold.Days) + ")"
		}
		clause += " AND " + free
	}
	return clause
}
