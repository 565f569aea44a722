package store

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// s3Name returns bucket/key.
func s3Name(path string) string {
	_, name, _ := strings.Cut(path, "://")
	return name
}

// A listing is every object whose name starts with a prefix, in order of name.
type listing struct {
	prefix  string
	objects []*s3Version
}

// listed returns what an earlier listing knows of the names that start with prefix.
func (c *s3Client) listed(prefix string) (objects []*s3Version, known bool) {
	for _, l := range c.listings {
		if strings.HasPrefix(prefix, l.prefix) {
			compare := func(v *s3Version, prefix string) int {
				return strings.Compare(v.name[:min(len(v.name), len(prefix))], prefix)
			}
			from, _ := slices.BinarySearchFunc(l.objects, prefix, compare)
			to := from
			for to < len(l.objects) && strings.HasPrefix(l.objects[to].name, prefix) {
				to++
			}
			return l.objects[from:to], true
		}
	}
	return nil, false
}

// list returns the objects whose names start with prefix, at any depth.
func (c *s3Client) list(ctx context.Context, prefix string) ([]*s3Version, error) {
	if objects, known := c.listed(prefix); known {
		return objects, nil
	}
	var objects []*s3Version
	err := c.ask(prefix, func(bucket, key *string, region func(*s3.Options)) error {
		objects = nil
		pages := s3.NewListObjectsV2Paginator(c.sdk, &s3.ListObjectsV2Input{Bucket: bucket, Prefix: key}, func(o *s3.ListObjectsV2PaginatorOptions) { o.StopOnDuplicateToken = true })
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx, region)
			if err != nil {
				return err
			}
			if aws.ToBool(page.IsTruncated) && !pages.HasMorePages() {
				return errors.New("the store's listing is cut short, and gives no way to its next page")
			}
			for _, o := range page.Contents {
				// Consoles and Hadoop leave empty objects to stand for folders.
				if name := *bucket + "/" + aws.ToString(o.Key); !strings.HasSuffix(name, "/") && !strings.HasSuffix(name, "_$folder$") && strings.HasPrefix(name, prefix) {
					objects = append(objects, c.version(name, o.Size, o.ETag))
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(objects, func(a, b *s3Version) int { return strings.Compare(a.name, b.name) })
	c.listings = append(c.listings, listing{prefix, objects})
	return objects, nil
}

func (c *s3Client) version(name string, size *int64, etag *string) *s3Version {
	return &s3Version{client: c, name: name, size: max(0, aws.ToInt64(size)), etag: strings.Trim(aws.ToString(etag), `"`)}
}

// find looks one object up.
func (c *s3Client) find(ctx context.Context, name string) (*s3Version, error) {
	if objects, _ := c.listed(name); len(objects) > 0 && objects[0].name == name {
		return objects[0], nil
	}
	var head *s3.HeadObjectOutput
	err := c.ask(name, func(bucket, key *string, region func(*s3.Options)) (err error) {
		if head, err = c.sdk.HeadObject(ctx, &s3.HeadObjectInput{Bucket: bucket, Key: key}, region); err == nil && head.ContentLength == nil {
			err = errors.New("the store did not give the object's size")
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return c.version(name, head.ContentLength, head.ETag), nil
}

func (c *s3Client) kind(ctx context.Context, name string) (Kind, error) {
	_, key, _ := strings.Cut(name, "/")
	if under, _ := c.listed(name + "/"); len(under) == 0 && key != "" && !strings.HasSuffix(key, "/") {
		// An answer to HEAD has no body, so the listing below explains a refusal better.
		_, err := c.find(ctx, name)
		if _, refused := errors.AsType[*refusal](err); !refused {
			return File, err
		}
		if _, listErr := c.entries(ctx, name); !errors.Is(listErr, fs.ErrNotExist) {
			return Folder, listErr
		}
		return 0, err
	}
	_, err := c.entries(ctx, name)
	return Folder, err
}

func (c *s3Client) entries(ctx context.Context, folder string) ([]Entry, error) {
	prefix := strings.TrimSuffix(folder, "/") + "/"
	objects, err := c.list(ctx, prefix)
	if err == nil && len(objects) == 0 {
		return nil, fs.ErrNotExist
	}
	var entries []Entry
	for _, o := range objects {
		rest := o.name[len(prefix):]
		_, below, isFolder := strings.Cut(strings.TrimLeft(rest, "/"), "/") // in a//b, the name is /b
		if isFolder {
			rest = rest[:len(rest)-len(below)-1]
		}
		entries = append(entries, Entry{rest, isFolder})
	}
	return slices.Compact(entries), err
}

// glob lists what starts as the pattern does, up to its first wildcard.
func (c *s3Client) glob(ctx context.Context, pattern string) ([]string, error) {
	pattern = strings.TrimSuffix(pattern, "/")
	if _, err := path.Match(pattern, ""); err != nil {
		return nil, err
	}
	prefix := pattern[:strings.IndexAny(pattern+"*", `*?[\`)]
	if !strings.Contains(prefix, "/") {
		return nil, errors.New("a bucket's name cannot have a wildcard")
	}
	objects, err := c.list(ctx, prefix)
	depth := strings.Count(pattern, "/") + 1
	var matches []string
	for _, o := range objects {
		parts := strings.SplitN(o.name, "/", depth+1)
		name := strings.Join(parts[:min(depth, len(parts))], "/")
		if ok, _ := path.Match(pattern, name); ok { // the pattern has been checked
			matches = append(matches, "s3://"+name)
		}
	}
	return slices.Compact(matches), err
}
