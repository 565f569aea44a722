package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
)

// An s3Client is the AWS SDK's, with what one search has learnt of the buckets.
type s3Client struct {
	sdk      *s3.Client
	unsigned bool     // no credentials were found, which a public bucket allows
	regions  sync.Map // of the buckets that are in another than the stated one

	listings []listing
	kept     atomic.Int64 // bytes, in the ranges of all versions
}

// newS3Client reads the AWS variables and profiles. It never asks EC2's metadata
// service for a role, which would stall every other kind of computer.
func newS3Client(ctx context.Context) (*s3Client, error) {
	const attempts, patience = 6, 20 * time.Second
	web := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) { t.ResponseHeaderTimeout = patience })
	settings, err := config.LoadDefaultConfig(ctx, config.WithDefaultRegion("us-east-1"), config.WithHTTPClient(web),
		config.WithEC2IMDSClientEnableState(imds.ClientDisabled), config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, fmt.Errorf("the AWS settings cannot be used: %w", err)
	}
	settings.RetryMaxAttempts = cmp.Or(settings.RetryMaxAttempts, attempts)
	c := &s3Client{unsigned: aws.IsCredentialsProvider(settings.Credentials, (*ec2rolecreds.Provider)(nil))} // the SDK's last resort
	if c.unsigned {
		settings.Credentials = aws.AnonymousCredentials{}
	}
	c.sdk = s3.NewFromConfig(settings, func(o *s3.Options) { o.UsePathStyle = o.BaseEndpoint != nil }) // which every store understands
	if stated := c.sdk.Options().BaseEndpoint; stated != nil {
		if u, err := url.Parse(*stated); err != nil || u.Host == "" || u.User != nil || u.Scheme != "http" && u.Scheme != "https" {
			return nil, errors.New("the S3 endpoint (AWS_ENDPOINT_URL, or the profile's endpoint_url) must look like https://HOST:PORT")
		}
	}
	return c, nil
}

// ask makes a request about bucket/key, and once more if the bucket turns out to be in another region.
func (c *s3Client) ask(name string, request func(bucket, key *string, region func(*s3.Options)) error) error {
	bucket, key, _ := strings.Cut(name, "/")
	if bucket == "" {
		return errors.New("it names no bucket; write s3://BUCKET/PATH")
	}
	for moved := false; ; moved = true {
		learnt, _ := c.regions.LoadOrStore(bucket, c.sdk.Options().Region)
		err := request(&bucket, &key, func(o *s3.Options) { o.Region = learnt.(string) })
		answer, answered := errors.AsType[*awshttp.ResponseError](err)
		if !answered || answer.HTTPStatusCode() < http.StatusMultipleChoices {
			return err
		}
		if region := answer.Response.Header.Get("X-Amz-Bucket-Region"); !moved && region != "" && region != learnt {
			c.regions.Store(bucket, region)
			continue
		}
		r := &refusal{status: answer.HTTPStatusCode(), unsigned: c.unsigned}
		if said, ok := errors.AsType[smithy.APIError](err); ok {
			r.code, r.message = said.ErrorCode(), said.ErrorMessage()
		}
		return r
	}
}

// A refusal is an error that the store sent.
type refusal struct {
	status        int
	code, message string
	unsigned      bool
}

func (r *refusal) Error() string {
	s := fmt.Sprintf("the store answered %d %s", r.status, r.code)
	if r.message != "" {
		s += ": " + strings.TrimSuffix(r.message, ".")
	}
	if r.unsigned && r.status == http.StatusForbidden {
		s += "; no AWS credentials were found, so set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
	}
	return s
}

func (r *refusal) Is(target error) bool {
	return target == fs.ErrNotExist && r.status == http.StatusNotFound && r.code != "NoSuchBucket"
}
