package lab

import (
	"cmp"
	"context"
	"fmt"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/study/audit"
	"github.com/latelab/latelab/results"
)

// AuditOptions say how to hold a table of served features against a study. Each is
// a flag of latelab audit, and the zero value suits most.
type AuditOptions = audit.Options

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
	audited, err := audit.Run(ctx, r, opener.Also, served, a)
	if err != nil {
		return nil, err
	}
	audited.Served = results.File{Path: served.Name(), Snapshot: served.Snapshot()}
	audited.Served.Bytes, audited.Served.SHA256, err = served.Digest(ctx)
	return audited, err
}
