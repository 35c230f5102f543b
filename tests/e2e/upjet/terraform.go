package main

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

const terraformType = "e2e_pool"

var arguments = map[string]*schema.Schema{
	"name":  {Type: schema.TypeString, Required: true, ForceNew: true},
	"image": {Type: schema.TypeString, Optional: true},
	"zone":  {Type: schema.TypeString, Optional: true, ForceNew: true},
	// The cloud completes it, as GKE does a node pool's.
	"version": {Type: schema.TypeString, Optional: true, DiffSuppressFunc: isCompleted},
	// A lower one is never sent, as with RDS.
	"engine_version": {Type: schema.TypeString, Optional: true, DiffSuppressFunc: isLower},
	// The cloud has a default, which Upjet writes to the spec.
	"disk_type": {Type: schema.TypeString, Optional: true, Computed: true},
	"parent":    {Type: schema.TypeString, Optional: true},
}

func isCompleted(_, actual, wanted string, _ *schema.ResourceData) bool {
	return strings.HasPrefix(actual, wanted+".")
}

// isLower compares text, which will do for versions of the same length.
func isLower(_, actual, wanted string, _ *schema.ResourceData) bool {
	return wanted < actual
}

// terraformPool is the resource of a Terraform provider, which Upjet calls in its own process.
func terraformPool() *schema.Resource {
	return &schema.Resource{
		Schema:        arguments,
		CreateContext: write(http.MethodPost),
		ReadContext:   read,
		UpdateContext: write(http.MethodPatch),
		DeleteContext: remove,
	}
}

func write(method string) func(context.Context, *schema.ResourceData, any) diag.Diagnostics {
	return func(ctx context.Context, pool *schema.ResourceData, api any) diag.Diagnostics {
		name, changes := pool.Get("name").(string), fields{}
		for argument := range arguments {
			if pool.HasChange(argument) {
				changes[argument] = pool.Get(argument).(string)
			}
		}
		if _, err := api.(cloud).call(ctx, method, name, changes); err != nil {
			return diag.FromErr(err)
		}
		pool.SetId(name)
		return read(ctx, pool, api)
	}
}

func read(ctx context.Context, pool *schema.ResourceData, api any) diag.Diagnostics {
	actual, err := api.(cloud).call(ctx, http.MethodGet, pool.Id(), fields{})
	if errors.Is(err, errNotFound) {
		pool.SetId("")
		return nil
	}
	for argument, value := range actual {
		err = errors.Join(err, pool.Set(argument, value))
	}
	return diag.FromErr(err)
}

func remove(ctx context.Context, pool *schema.ResourceData, api any) diag.Diagnostics {
	_, err := api.(cloud).call(ctx, http.MethodDelete, pool.Id(), fields{})
	return diag.FromErr(err)
}
