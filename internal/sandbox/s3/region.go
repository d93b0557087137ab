package s3

import "net/http"

// WithAnyRegionFor lets requests with a session token reach a bucket in any region. The sandbox's warehouse has none of its own.
func WithAnyRegionFor(sessionToken string) Option {
	return func(s *Server) { s.anyRegionToken = sessionToken }
}

// checkRegion refuses a request that was sent to another region than the one in which its bucket was created.
func (c *call) checkRegion() error {
	token := c.header.Get("X-Amz-Security-Token")
	if !c.bucket.regional || c.signedRegion() == c.bucket.region || token != "" && token == c.server.anyRegionToken {
		return nil
	}
	c.setHeader("X-Amz-Bucket-Region", c.bucket.region)
	return refuse(http.StatusMovedPermanently, "PermanentRedirect", "The bucket you are attempting to access must be addressed using the specified endpoint.")
}
