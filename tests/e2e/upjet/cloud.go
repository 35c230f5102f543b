package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

var errNotFound = errors.New("no such pool")

type fields map[string]string

// cloud is the client of harness/cloud.py.
type cloud struct{ port int }

// call returns when the cloud's operation has ended, as a Terraform provider's waiter does.
func (c cloud) call(ctx context.Context, method, name string, changes fields) (fields, error) {
	body, err := json.Marshal(changes)
	if err != nil {
		return nil, err
	}
	url := fmt.Sprintf("http://127.0.0.1:%d/%s", c.port, name)
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()

	var answer fields
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return nil, err
	}
	switch response.StatusCode {
	case http.StatusOK:
		return answer, nil
	case http.StatusNotFound:
		return nil, errNotFound
	default:
		return nil, errors.New(answer["error"])
	}
}
