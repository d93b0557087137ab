package s3_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	sandbox "terraform-provider-retention/internal/sandbox/s3"
)

func TestBuckets(t *testing.T) {
	w, ctx, other := newWorld(t), t.Context(), &s3.ListObjectsV2Input{Bucket: new("other")}
	equal(t, code(w.ListObjectsV2(ctx, other)), "NoSuchBucket")
	equal(t, code(newWorld(t, sandbox.WithBucketsOnFirstUse()).ListObjectsV2(ctx, other)), "")
	equal(t, code(w.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new("Not_Valid")})), "InvalidBucketName")
	equal(t, code(w.PutBucketPolicy(ctx, &s3.PutBucketPolicyInput{Bucket: bucket, Policy: new("{}")})), "NotImplemented")
	w.write("a", "x")
	equal(t, code(w.DeleteBucket(ctx, &s3.DeleteBucketInput{Bucket: bucket})), "BucketNotEmpty")
}

func TestObjectsComeBackAsWritten(t *testing.T) {
	w, key, content := newWorld(t), "a//b=1/../é +%2F?", strings.Repeat("0123456789\r\n", 20000)
	for _, algorithm := range []types.ChecksumAlgorithm{"CRC32", "CRC32C", "CRC64NVME", "SHA1", "SHA256"} {
		must(w.put(key, content, s3.PutObjectInput{ChecksumAlgorithm: algorithm, Metadata: map[string]string{"owner": "me"}}))
		equal(t, must(w.read(key)) == content, true)
	}
	equal(t, w.classes(), map[string]string{key: "STANDARD"})
	head := w.head(key)
	equal(t, head.Metadata, map[string]string{"owner": "me"})
	equal(t, *head.LastModified, start)
	equal(t, head.StorageClass, "")
	equal(t, must(w.get(key, s3.GetObjectInput{Range: new("bytes=2-4")})), "234")
	equal(t, must(w.get(key, s3.GetObjectInput{Range: new("bytes=-3")})), "9\r\n")
	equal(t, code(w.get(key, s3.GetObjectInput{Range: new("bytes=999999-")})), "InvalidRange")
	equal(t, code(w.put("b", "x", s3.PutObjectInput{ChecksumCRC32: new("AAAAAA==")})), "BadDigest")
	equal(t, code(w.read("b")), "NoSuchKey")
}

func TestETagIsAnMD5ExceptUnderKMS(t *testing.T) {
	const md5OfX = `"9dd4e461268c8034f5c8564e155c67a6"`
	w := newWorld(t)
	equal(t, *w.write("plain", "x").ETag, md5OfX)
	must(w.put("secret", "x", s3.PutObjectInput{ServerSideEncryption: "aws:kms", SSEKMSKeyId: new("key-1")}))
	equal(t, *w.head("secret").SSEKMSKeyId, "key-1")
	equal(t, *w.head("secret").ETag == md5OfX, false)
	equal(t, code(w.put("secret", "x", s3.PutObjectInput{SSEKMSKeyId: new("key-1")})), "InvalidArgument")
}

func TestConditionalRequests(t *testing.T) {
	w, absent := newWorld(t), s3.PutObjectInput{IfNoneMatch: new("*")}
	equal(t, code(w.put("k", "1", s3.PutObjectInput{IfMatch: new(`"any"`)})), "NoSuchKey")
	first := must(w.put("k", "1", absent)).ETag
	equal(t, code(w.put("k", "2", absent)), "PreconditionFailed")
	must(w.put("k", "3", s3.PutObjectInput{IfMatch: first}))
	equal(t, code(w.put("k", "4", s3.PutObjectInput{IfMatch: first})), "PreconditionFailed")
	equal(t, code(w.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: bucket, Key: new("k"), IfMatch: first})), "PreconditionFailed")
	equal(t, must(w.read("k")), "3")
}

func TestListingPagesThroughKeysAndFolders(t *testing.T) {
	w := newWorld(t)
	for _, key := range []string{"t/a", "t/b/1", "t/b/2", "t/c", "t/d/1", "u"} {
		w.write(key, "x")
	}
	var got []string
	input := &s3.ListObjectsV2Input{Bucket: bucket, Prefix: new("t/"), Delimiter: new("/"), MaxKeys: new(int32(1))}
	for pages := s3.NewListObjectsV2Paginator(w, input); pages.HasMorePages(); {
		if page := must(pages.NextPage(t.Context())); len(page.Contents) > 0 {
			got = append(got, *page.Contents[0].Key)
		} else {
			got = append(got, *page.CommonPrefixes[0].Prefix)
		}
	}
	equal(t, got, []string{"t/a", "t/b/", "t/c", "t/d/"})
}

func TestAThousandKeysAtATime(t *testing.T) {
	w := newWorld(t)
	var objects []types.ObjectIdentifier
	for i := range 1001 {
		objects = append(objects, types.ObjectIdentifier{Key: new(fmt.Sprint(i))})
		w.write(fmt.Sprint(i), "")
	}
	page := must(w.ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: bucket, MaxKeys: new(int32(5000))}))
	equal(t, len(page.Contents), 1000)
	equal(t, *page.IsTruncated, true)
	equal(t, code(w.DeleteObjects(t.Context(), &s3.DeleteObjectsInput{Bucket: bucket, Delete: &types.Delete{Objects: objects}})), "MalformedXML")
	must(w.DeleteObjects(t.Context(), &s3.DeleteObjectsInput{Bucket: bucket, Delete: &types.Delete{Objects: objects[1:]}}))
	equal(t, w.classes(), map[string]string{"0": "STANDARD"})
}

func TestVersionedDeleteOnlyHides(t *testing.T) {
	w := newWorld(t)
	w.write("k", "before versioning")
	must(w.setVersioning("Enabled"))
	second := w.write("k", "second").VersionId
	marker := must(w.remove("k", nil)).VersionId
	equal(t, code(w.read("k")), "NoSuchKey")
	equal(t, w.versionsAndMarkers(), [2]int{2, 1})
	equal(t, must(w.get("k", s3.GetObjectInput{VersionId: second})), "second")
	must(w.remove("k", marker))
	equal(t, must(w.read("k")), "second")

	must(w.setVersioning("Suspended"))
	w.write("k", "replaces the null version")
	equal(t, w.versionsAndMarkers(), [2]int{2, 0})
}

func TestVersionsCanBeDeletedPageByPage(t *testing.T) {
	w := newWorld(t)
	must(w.setVersioning("Enabled"))
	for _, key := range []string{"a", "a", "a", "b", "b"} {
		w.write(key, "x")
	}
	for _, deleting := range []bool{false, true} {
		seen := 0
		for pages := s3.NewListObjectVersionsPaginator(w, &s3.ListObjectVersionsInput{Bucket: bucket, MaxKeys: new(int32(2))}); pages.HasMorePages(); {
			for _, v := range must(pages.NextPage(t.Context())).Versions {
				if seen++; deleting {
					must(w.remove(*v.Key, v.VersionId))
				}
			}
		}
		equal(t, seen, 5)
	}
	equal(t, w.versionsAndMarkers(), [2]int{})
}

func TestTagsAreReplacedWhole(t *testing.T) {
	w := newWorld(t)
	must(w.put("k", "x", s3.PutObjectInput{Tagging: new("a=1&b=2")}))
	set := func(tags ...types.Tag) string {
		return code(w.PutObjectTagging(t.Context(), &s3.PutObjectTaggingInput{Bucket: bucket, Key: new("k"), Tagging: &types.Tagging{TagSet: tags}}))
	}
	equal(t, set(cold, cold), "InvalidTag")
	equal(t, set(types.Tag{Key: new("a"), Value: new("1,2")}), "InvalidTag")
	equal(t, *w.head("k").TagCount, 2)
	equal(t, set(cold), "")
	tags := must(w.GetObjectTagging(t.Context(), &s3.GetObjectTaggingInput{Bucket: bucket, Key: new("k")})).TagSet
	equal(t, len(tags), 1)
	equal(t, *tags[0].Value, "cold")
}

func TestCopyIsANewObject(t *testing.T) {
	w := newWorld(t)
	must(w.put("k", "x", s3.PutObjectInput{StorageClass: "STANDARD_IA"}))
	w.now.Store(new(january(20)))
	equal(t, code(w.CopyObject(t.Context(), &s3.CopyObjectInput{Bucket: bucket, Key: new("k"), CopySource: new("archive/k")})), "InvalidRequest")
	must(w.CopyObject(t.Context(), &s3.CopyObjectInput{Bucket: bucket, Key: new("copy"), CopySource: new("archive/k")}))
	equal(t, w.classes(), map[string]string{"k": "STANDARD_IA", "copy": "STANDARD"})
	equal(t, *w.head("copy").LastModified, january(20))
}

func TestMultipartUpload(t *testing.T) {
	w, ctx, key, large := newWorld(t), t.Context(), new("k"), strings.Repeat("x", 5<<20)
	id := must(w.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: bucket, Key: key})).UploadId
	complete := func(contents ...string) string {
		var parts []types.CompletedPart
		for i, content := range contents {
			number := new(int32(i + 1))
			out := must(w.UploadPart(ctx, &s3.UploadPartInput{Bucket: bucket, Key: key, UploadId: id, PartNumber: number, Body: strings.NewReader(content)}))
			parts = append(parts, types.CompletedPart{PartNumber: number, ETag: out.ETag})
		}
		return code(w.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
			Bucket: bucket, Key: key, UploadId: id, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
		}))
	}
	equal(t, complete("small", "end"), "EntityTooSmall")
	equal(t, complete(large, "end"), "")
	equal(t, must(w.read("k")) == large+"end", true)
	equal(t, strings.HasSuffix(*w.head("k").ETag, `-2"`), true)
}

func TestRestoreLendsACopyAndKeepsTheClass(t *testing.T) {
	w := newWorld(t)
	w.write("warm", "x")
	must(w.put("cold", "x", s3.PutObjectInput{StorageClass: "DEEP_ARCHIVE"}))
	restore := func(key string, tier types.Tier) string {
		request := &types.RestoreRequest{Days: new(int32(3)), GlacierJobParameters: &types.GlacierJobParameters{Tier: tier}}
		return code(w.RestoreObject(t.Context(), &s3.RestoreObjectInput{Bucket: bucket, Key: &key, RestoreRequest: request}))
	}
	equal(t, restore("warm", "Bulk"), "InvalidObjectState")
	equal(t, restore("cold", "Expedited"), "InvalidArgument")
	equal(t, restore("cold", "Bulk"), "")
	equal(t, restore("cold", "Bulk"), "RestoreAlreadyInProgress")
	w.FinishRestores("another-bucket")
	equal(t, *w.head("cold").Restore, `ongoing-request="true"`)
	equal(t, code(w.read("cold")), "InvalidObjectState")

	w.FinishRestores()
	equal(t, must(w.read("cold")), "x")
	equal(t, *w.head("cold").Restore, `ongoing-request="false", expiry-date="Mon, 19 Jan 2026 00:00:00 GMT"`)
	equal(t, w.head("cold").StorageClass, "DEEP_ARCHIVE")

	w.now.Store(new(january(19)))
	equal(t, code(w.read("cold")), "InvalidObjectState")
	equal(t, w.head("cold").Restore, nil)
}
