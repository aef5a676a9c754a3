package aws

import (
	"errors"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go"
)

const (
	maxRestarts = 2
	maxPages    = 1000
)

// allPages gathers the items of every page, or none. A page may be short or
// empty and still have a successor. If a token lapses, it starts again.
func allPages[T any](page func(token *string) (items []T, next *string, err error)) ([]T, error) {
	var all []T
	var token *string
	restarts := 0
	for range maxPages {
		items, next, err := page(token)
		refusal, refused := errors.AsType[smithy.APIError](err)
		switch {
		case refused && refusal.ErrorCode() == "ExpiredNextTokenException" && restarts < maxRestarts:
			all, token, restarts = nil, nil, restarts+1
		case err != nil:
			return nil, err
		case sdk.ToString(next) == "":
			return append(all, items...), nil
		default:
			all, token = append(all, items...), next
		}
	}
	return nil, errors.New("the reply's pages do not end")
}
