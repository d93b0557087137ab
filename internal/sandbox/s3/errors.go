package s3

import (
	"encoding/xml"
	"fmt"
	"net/http"
)

// An apiError is a refusal as S3 sends it.
type apiError struct {
	XMLName xml.Name `xml:"Error"`
	Status  int      `xml:"-"`
	Code    string
	Message string
}

func (e *apiError) Error() string { return e.Code + ": " + e.Message }

func refuse(status int, code, message string) error {
	return &apiError{Status: status, Code: code, Message: message}
}

var (
	errNoSuchBucket  = refuse(http.StatusNotFound, "NoSuchBucket", "The specified bucket does not exist")
	errNoSuchKey     = refuse(http.StatusNotFound, "NoSuchKey", "The specified key does not exist.")
	errNoSuchVersion = refuse(http.StatusNotFound, "NoSuchVersion", "The specified version does not exist.")
	errDeleteMarker  = refuse(http.StatusMethodNotAllowed, "MethodNotAllowed", "The specified method is not allowed against this resource.")
	errPrecondition  = refuse(http.StatusPreconditionFailed, "PreconditionFailed", "At least one of the pre-conditions you specified did not hold")
	errArchived      = refuse(http.StatusForbidden, "InvalidObjectState", "The operation is not valid for the object's storage class")
	errLocked        = refuse(http.StatusForbidden, "AccessDenied", "Access Denied because object protected by object lock.")
	errMalformedXML  = refuse(http.StatusBadRequest, "MalformedXML", "The XML you provided was not well-formed or did not validate against our published schema")
)

func invalidArgument(format string, args ...any) error {
	return refuse(http.StatusBadRequest, "InvalidArgument", fmt.Sprintf(format, args...))
}

func invalidRequest(format string, args ...any) error {
	return refuse(http.StatusBadRequest, "InvalidRequest", fmt.Sprintf(format, args...))
}

func notImplemented(feature string) error {
	return refuse(http.StatusNotImplemented, "NotImplemented", "The sandbox does not implement "+feature)
}
