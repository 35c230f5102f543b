package main

import (
	"context"
	"encoding/json"

	"github.com/crossplane/crossplane-runtime/v2/pkg/reference"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xp "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var poolKind = schema.GroupVersionKind{Group: "upjet.e2e.example.org", Version: "v1", Kind: "Pool"}

// Settings are in both the spec and the status. terraformPool says how each behaves.
type Settings struct {
	Image         *string `json:"image,omitempty" tf:"image,omitempty"`
	Zone          *string `json:"zone,omitempty" tf:"zone,omitempty"`
	Version       *string `json:"version,omitempty" tf:"version,omitempty"`
	EngineVersion *string `json:"engineVersion,omitempty" tf:"engine_version,omitempty"`
	DiskType      *string `json:"diskType,omitempty" tf:"disk_type,omitempty"`
	Parent        *string `json:"parent,omitempty" tf:"parent,omitempty"`
}

type Parameters struct {
	Settings
	ParentRef      *xp.NamespacedReference `json:"parentRef,omitempty" tf:"-"`
	ParentSelector *xp.NamespacedSelector  `json:"parentSelector,omitempty" tf:"-"`
}

type Observation struct {
	Settings
	ID string `json:"id,omitempty" tf:"id,omitempty"`
}

// Pool is the managed resource. Its CRD is crd.yaml.
type Pool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		xp.ManagedResourceSpec
		ForProvider Parameters `json:"forProvider"`
	} `json:"spec"`
	Status struct {
		xp.ManagedResourceStatus
		AtProvider Observation `json:"atProvider"`
	} `json:"status"`
}

type PoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`

	Items []*Pool `json:"items"`
}

// clone goes through JSON, which spares the fixture a code generator.
func clone[T any](original *T) *T {
	var twin T
	text, err := json.Marshal(original)
	if err == nil {
		err = json.Unmarshal(text, &twin)
	}
	if err != nil {
		panic(err)
	}
	return &twin
}

func (p *Pool) DeepCopyObject() runtime.Object     { return clone(p) }
func (l *PoolList) DeepCopyObject() runtime.Object { return clone(l) }

func (l *PoolList) GetItems() (items []resource.Managed) {
	for _, pool := range l.Items {
		items = append(items, pool)
	}
	return items
}

func (p *Pool) GetCondition(kind xp.ConditionType) xp.Condition { return p.Status.GetCondition(kind) }
func (p *Pool) SetConditions(conditions ...xp.Condition)        { p.Status.SetConditions(conditions...) }

func (p *Pool) GetManagementPolicies() xp.ManagementPolicies   { return p.Spec.ManagementPolicies }
func (p *Pool) SetManagementPolicies(to xp.ManagementPolicies) { p.Spec.ManagementPolicies = to }

func (p *Pool) GetWriteConnectionSecretToReference() *xp.LocalSecretReference {
	return p.Spec.WriteConnectionSecretToReference
}

func (p *Pool) SetWriteConnectionSecretToReference(to *xp.LocalSecretReference) {
	p.Spec.WriteConnectionSecretToReference = to
}

// ResolveReferences sets `parent` to the external name of another Pool.
func (p *Pool) ResolveReferences(ctx context.Context, kube client.Reader) error {
	spec := &p.Spec.ForProvider
	found, err := reference.NewAPINamespacedResolver(kube, p).Resolve(ctx, reference.NamespacedResolutionRequest{
		CurrentValue: reference.FromPtrValue(spec.Parent),
		Reference:    spec.ParentRef,
		Selector:     spec.ParentSelector,
		To:           reference.To{Managed: &Pool{}, List: &PoolList{}},
		Extract:      reference.ExternalName(),
		Namespace:    p.Namespace,
	})
	if err != nil {
		return err
	}
	spec.Parent, spec.ParentRef = reference.ToPtrValue(found.ResolvedValue), found.ResolvedReference
	return nil
}
