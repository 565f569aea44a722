package table

// SetMetadata stores a value about the whole table. Only Parquet keeps it.
func (w *Writer) SetMetadata(key, value string) {
	if p, ok := w.encoder.(*parquetFile); ok {
		p.writer.SetKeyValueMetadata(key, value)
	}
}
