package lab

import (
	"cmp"
	"context"
	"fmt"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/study/audit"
	"github.com/latelab/latelab/results"
)

// AuditOptions say how to hold a table of served features against a study. The zero value suits most.
type AuditOptions struct {
	// Schedule and Delays pick a part of the study. By default they are the schedule
	// that shares most rows with the table, and the logged arrivals.
	Schedule, Delays string
	// ID, or Entity and Time, name the table's columns that join it to the
	// study's rows. By default they are those that are named as the study's own.
	ID, Entity, Time string
	// Skip lists features to leave unchecked. Without it, one that the table lacks keeps the audit from passing.
	Skip []string
	// Tolerance is the relative difference within which two values agree; 0 means 1e-6.
	Tolerance float64
	// MinMatch is the share of rows in which a feature must agree; 0 means 0.99.
	MinMatch float64
}

// Audit holds the features that production logged against the study's pipelines.
// served has a row for each answer, and a column for each feature. Only an
// audit whose Matches is true vouches for production.
func (s *Study) Audit(ctx context.Context, served *eventlog.Log, a AuditOptions, o Options) (*results.Audit, error) {
	a.Tolerance, a.MinMatch = cmp.Or(a.Tolerance, 1e-6), cmp.Or(a.MinMatch, 0.99)
	if !(a.Tolerance > 0 && a.Tolerance < 1 && a.MinMatch > 0 && a.MinMatch <= 1) {
		return nil, fmt.Errorf("cannot audit with a tolerance of %v and a least match of %v: give shares from 0 to 1", a.Tolerance, a.MinMatch)
	}
	resolved, err := s.resolve(o)
	if err != nil {
		return nil, err
	}
	opener := o.opener(resolved, nil)
	if opener.Also, err = audit.Columns(ctx, opener); err != nil {
		return nil, err
	}
	r, err := load(ctx, opener, o)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	audited, err := audit.Run(ctx, r, opener.Also, served, audit.Options(a))
	if err != nil {
		return nil, err
	}
	audited.Served = results.File{Path: served.Name(), Snapshot: served.Snapshot()}
	audited.Served.Bytes, audited.Served.SHA256, err = served.Digest(ctx)
	return audited, err
}
