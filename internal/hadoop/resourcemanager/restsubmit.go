package resourcemanager

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/credentials"
	"github.com/weft/weft/internal/hadoop/pb"
	"github.com/weft/weft/internal/hadoop/yarn"
)

// loose is a number or a boolean that may be in quotes, as YARN allows.
type loose[T any] struct{ value T }

func (l *loose[T]) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(bytes.Trim(data, `"`), &l.value)
}

// several is a list, or one value that stands for a list of one.
type several[T any] []T

func (s *several[T]) UnmarshalJSON(data []byte) error {
	if data[0] != '[' && string(data) != "null" {
		data = append(append([]byte{'['}, data...), ']')
	}
	return json.Unmarshal(data, (*[]T)(s))
}

type entries[T any] struct {
	Entry several[struct {
		Key   string
		Value T
	}]
}

type submissionJSON struct {
	ID            string `json:"application-id"`
	Name          string `json:"application-name"`
	Type          string `json:"application-type"`
	Queue         string
	Priority      loose[int32]
	Unmanaged     loose[bool]                   `json:"unmanaged-AM"`
	MaxAttempts   loose[int32]                  `json:"max-app-attempts"`
	FailureWindow loose[int64]                  `json:"attempt-failures-validity-interval"`
	Label         string                        `json:"app-node-label-expression"`
	MasterLabel   *string                       `json:"am-container-node-label-expression"`
	Tags          struct{ Tag several[string] } `json:"application-tags"`
	Resource      struct {
		Memory loose[int64]
		VCores loose[int32]
	}
	Context contextJSON `json:"am-container-spec"`
}

type contextJSON struct {
	Commands    struct{ Command several[string] }
	Environment entries[string]
	ServiceData entries[string] `json:"service-data"`
	Credentials struct{ Tokens, Secrets entries[string] }
	Resources   entries[struct {
		Resource, Type, Visibility, Pattern string
		Size, Timestamp                     loose[int64]
	}] `json:"local-resources"`
}

func (v *visit) restNewApp(*http.Request) (any, error) {
	app, err := v.newApplication(nil)
	return object{"application-id": yarn.AppOf(app.GetId()).AppName(), "maximum-resource-capability": sizeJSON(app.GetMaximum())}, err
}

func (v *visit) restSubmit(w http.ResponseWriter, r *http.Request) error {
	var s submissionJSON
	if err := readJSON(r, &s); err != nil {
		return err
	}
	id, err := yarn.ParseApp(s.ID)
	if err != nil {
		return err
	}
	context, err := s.Context.launchContext()
	if err != nil {
		return err
	}
	size := &pb.Resource{Memory: &s.Resource.Memory.value, VirtualCores: &s.Resource.VCores.value}
	if _, err := v.submitApplication(&pb.SubmitRequest{Submission: &pb.Submission{
		Id: id.AppID(), Name: &s.Name, Type: &s.Type, Queue: &s.Queue, Priority: priority(int(s.Priority.value)), Tags: s.Tags.Tag, Label: &s.Label,
		Unmanaged: &s.Unmanaged.value, MaxAttempts: &s.MaxAttempts.value, FailureWindow: &s.FailureWindow.value, Context: context,
		MasterAsks: []*pb.Ask{{Location: new(anywhere), Size: size, Label: s.MasterLabel}},
	}}); err != nil {
		return err
	}
	w.Header().Set("Location", restRoot+"/apps/"+id.AppName())
	w.WriteHeader(http.StatusAccepted)
	return nil
}

func (c *contextJSON) launchContext() (context *pb.LaunchContext, failure error) {
	check := func(what string, err error) {
		if err != nil {
			failure = events.Refuse(events.Invalid, "%.80q: %v", what, err)
		}
	}
	// Hadoop takes base64 in either alphabet, padded or not.
	decode := func(what, text string) []byte {
		data, err := base64.RawURLEncoding.DecodeString(strings.NewReplacer("+", "-", "/", "_", "=", "").Replace(text))
		check(what, err)
		return data
	}
	context = &pb.LaunchContext{Command: c.Commands.Command}
	for _, e := range c.Environment.Entry {
		context.Environment = append(context.Environment, &pb.Pair{Key: &e.Key, Value: &e.Value})
	}
	for _, e := range c.ServiceData.Entry {
		context.ServiceData = append(context.ServiceData, &pb.NamedBytes{Key: &e.Key, Value: decode(e.Key, e.Value)})
	}
	var held credentials.Credentials
	for _, e := range c.Credentials.Secrets.Entry {
		held.Secrets = append(held.Secrets, credentials.NamedSecret{Alias: e.Key, Secret: decode(e.Key, e.Value)})
	}
	for _, e := range c.Credentials.Tokens.Entry {
		token, err := credentials.ParseToken(decode(e.Key, e.Value))
		if check(e.Key, err); err == nil {
			held.Tokens = append(held.Tokens, credentials.NamedToken{Alias: e.Key, Token: token})
		}
	}
	context.Tokens = held.Bytes()
	for _, e := range c.Resources.Entry {
		source, err := url.Parse(e.Value.Resource)
		check(e.Key, err)
		kind, err := enums[pb.LocalResourceType](pb.LocalResourceType_value, "", []string{e.Value.Type})
		check(e.Key, err)
		visibility, err := enums[pb.Visibility](pb.Visibility_value, "", []string{e.Value.Visibility})
		if check(e.Key, err); failure != nil {
			return nil, failure
		}
		resource := &pb.LocalResource{
			Url:  &pb.Url{Scheme: &source.Scheme, Host: new(source.Hostname()), Port: new(int32(-1)), File: &source.Path},
			Size: &e.Value.Size.value, Timestamp: &e.Value.Timestamp.value, Type: &kind[0], Visibility: &visibility[0], Pattern: &e.Value.Pattern,
		}
		if port, err := strconv.ParseUint(source.Port(), 10, 16); err == nil {
			*resource.Url.Port = int32(port)
		}
		context.LocalResources = append(context.LocalResources, &pb.NamedLocalResource{Key: &e.Key, Value: resource})
	}
	return context, failure
}
