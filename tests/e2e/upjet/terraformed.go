package main

import (
	"github.com/crossplane/upjet/v2/pkg/resource"
	"github.com/crossplane/upjet/v2/pkg/resource/json"
)

// Upjet reaches a Pool's fields by their Terraform names, through this interface.
var _ resource.Terraformed = &Pool{}

func convert(from, to any) error {
	text, err := json.TFParser.Marshal(from)
	if err != nil {
		return err
	}
	return json.TFParser.Unmarshal(text, to)
}

func attributes(of any) (map[string]any, error) {
	found := map[string]any{}
	err := convert(of, &found)
	return found, err
}

func (*Pool) GetTerraformResourceType() string               { return terraformType }
func (*Pool) GetTerraformSchemaVersion() int                 { return 0 }
func (*Pool) GetConnectionDetailsMapping() map[string]string { return nil }

func (p *Pool) GetID() string                           { return p.Status.AtProvider.ID }
func (p *Pool) GetObservation() (map[string]any, error) { return attributes(p.Status.AtProvider) }
func (p *Pool) SetObservation(to map[string]any) error  { return convert(to, &p.Status.AtProvider) }

func (p *Pool) GetParameters() (map[string]any, error) { return attributes(p.Spec.ForProvider) }
func (p *Pool) SetParameters(to map[string]any) error  { return convert(to, &p.Spec.ForProvider) }

// A Pool has no `initProvider`.
func (*Pool) GetInitParameters() (map[string]any, error)         { return map[string]any{}, nil }
func (p *Pool) GetMergedParameters(bool) (map[string]any, error) { return p.GetParameters() }

func (p *Pool) LateInitialize(state []byte) (bool, error) {
	var observed Settings
	if err := json.TFParser.Unmarshal(state, &observed); err != nil {
		return false, err
	}
	skipEmpty := resource.WithZeroValueJSONOmitEmptyFilter(resource.CNameWildcard)
	return resource.NewGenericLateInitializer(skipEmpty).LateInitialize(&p.Spec.ForProvider.Settings, &observed)
}
