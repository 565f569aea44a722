package text

import "testing"

func TestWithoutSecrets(t *testing.T) {
	for given, want := range map[string]string{
		"s3://AKIA:hun/ter+2@bucket/key":                         "s3://AKIA:***@bucket/key",
		"kafka://ann:hun ter@2@host:9092/orders":                 "kafka://ann:***@host:9092/orders",
		"cannot read http://ann:hunter2@host/a.csv: no":          "cannot read http://ann:***@host/a.csv: no",
		"https://hunter2@host/a":                                 "https://***@host/a",
		"https://host/a?v=1&X-Amz-Signature=hunter2&sig=hunter2": "https://host/a?v=1&X-Amz-Signature=***&sig=***",
		"python score.py --password hunter2 --fast":              "python score.py --password *** --fast",
		"score --api-key='hun ter' --db-token=hunter2":           "score --api-key=*** --db-token=***",
		"PGPASSWORD=hunter2 AWS_SECRET_ACCESS_KEY=a/b score":     "PGPASSWORD=*** AWS_SECRET_ACCESS_KEY=*** score",
		"curl -H 'Authorization: Bearer hunter2' -u ann:hunter2": "curl -H 'Authorization: ***' -u ann:***",
		`curl -H "X-Api-Key: hunter2" -d '{"token": "hunter2"}'`: `curl -H "X-Api-Key: ***" -d '{"token": "***"}'`,
		"score --dsn 'host=db password=hunter2'":                 "score --dsn 'host=db password=***'",
		"kcat -X sasl.password=hunter2":                          "kcat -X sasl.password=***",

		"kafka://a:9092,b:9092/orders":                     "",
		"s3://bucket/day=1/ann@example.org.csv":            "",
		"latelab replay log.csv --key token --value price": "",
		"python -u score.py --max-tokens 5 --bypass x":     "",
		`token == "a" && pass==1`:                          "",
	} {
		if want == "" {
			want = given
		}
		if got := WithoutSecrets(given); got != want || WithoutSecrets(got) != got {
			t.Errorf("%s\n got %s, and then %s\nwant %s", given, got, WithoutSecrets(got), want)
		}
	}
}
