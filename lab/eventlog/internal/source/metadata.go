package source

import "context"

// Metadata returns the value that a Parquet file's writer stored under key, even
// if the file has no rows. It is empty if there is none, and for any other format.
func (f *File) Metadata(ctx context.Context, s Settings, key string) (string, error) {
	if f.mayBeEmpty && f.Size == 0 {
		return "", nil
	}
	r, err := f.open(ctx, s)
	if err != nil {
		return "", err
	}
	defer r.Close()
	if t, ok := r.table.(*parquetTable); ok {
		value, _ := t.file.Lookup(key)
		return value, nil
	}
	return "", nil
}
