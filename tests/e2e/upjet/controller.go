package main

import (
	"context"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/controller"
	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/crossplane/upjet/v2/pkg/config"
	upjet "github.com/crossplane/upjet/v2/pkg/controller"
	"github.com/crossplane/upjet/v2/pkg/controller/handler"
	"github.com/crossplane/upjet/v2/pkg/terraform"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// As in the official providers. No test lasts that long, so none can pass by way of a poll.
const pollInterval = 10 * time.Minute

// addController wires what Upjet generates for an asynchronous resource of the plugin SDK, without
// its metrics, events and global rate limit.
func addController(mgr manager.Manager, log logging.Logger, api cloud) error {
	kube, kind := mgr.GetClient(), resource.ManagedKind(poolKind)
	operations := upjet.NewOperationStore(log)
	events := handler.NewEventHandler(handler.WithLogger(log))
	callbacks := upjet.NewAPICallbacks(mgr, kind, upjet.WithEventHandler(events), upjet.WithStatusUpdates(false))
	setup := func(context.Context, client.Client, resource.Managed) (terraform.Setup, error) {
		return terraform.Setup{Meta: api}, nil
	}
	connector := upjet.NewTerraformPluginSDKAsyncConnector(
		kube, operations, setup, config.DefaultResource(terraformType, terraformPool(), nil, nil),
		upjet.WithTerraformPluginSDKAsyncLogger(log),
		upjet.WithTerraformPluginSDKAsyncConnectorEventHandler(events),
		upjet.WithTerraformPluginSDKAsyncCallbackProvider(callbacks),
		upjet.WithTerraformPluginSDKAsyncManagementPolicies(true),
	)
	finalizer := resource.NewAPIFinalizer(kube, managed.FinalizerName)
	reconciler := managed.NewReconciler(
		mgr, kind,
		managed.WithExternalConnector(connector),
		managed.WithFinalizer(upjet.NewOperationTrackerFinalizer(operations, finalizer)),
		managed.WithInitializers(managed.NewNameAsExternalName(kube)),
		managed.WithManagementPolicies(),
		managed.WithPollInterval(pollInterval),
		managed.WithLogger(log),
		// By default a Pool could not be deleted in its first half minute.
		managed.WithCreationGracePeriod(0),
	)
	return builder.ControllerManagedBy(mgr).
		Named("pool").
		WithOptions(controller.Options{MaxConcurrentReconciles: 10}.ForControllerRuntime()).
		WithEventFilter(resource.DesiredStateChanged()).
		Watches(&Pool{}, events).
		Complete(reconciler)
}
