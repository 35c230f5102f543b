// A provider on the real Upjet runtime, for the end-to-end tests. It has one kind, Pool, and its
// cloud is harness/cloud.py.
package main

import (
	"flag"
	"fmt"
	"os"

	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/go-logr/logr/funcr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

func main() {
	flags := flag.NewFlagSet(os.Args[0], flag.ExitOnError)
	kubeconfig := flags.String("kubeconfig", "", "the test's kubeconfig")
	namespace := flags.String("namespace", "", "the namespace to watch")
	port := flags.Int("cloud-port", 0, "the cloud's port on loopback")
	_ = flags.Parse(os.Args[1:])
	if *kubeconfig == "" || *namespace == "" || *port == 0 {
		flags.Usage()
		os.Exit(2)
	}
	if err := run(*kubeconfig, *namespace, cloud{port: *port}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(kubeconfig, namespace string, api cloud) error {
	// The usual loaders fall back on the user's own kubeconfig, or on a pod's credentials.
	file, err := clientcmd.LoadFromFile(kubeconfig)
	if err != nil {
		return fmt.Errorf("cannot read the kubeconfig: %w", err)
	}
	rest, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil {
		return fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	rest.QPS = -1

	logger := funcr.New(
		func(_, line string) { fmt.Println(line) },
		funcr.Options{LogTimestamp: true, Verbosity: 1},
	)
	log.SetLogger(logger)
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(poolKind.GroupVersion(), &Pool{}, &PoolList{})
	metav1.AddToGroupVersion(scheme, poolKind.GroupVersion())

	mgr, err := manager.New(rest, manager.Options{
		Scheme:                 scheme,
		Cache:                  cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}},
		Metrics:                metrics.Options{BindAddress: "0"},
		HealthProbeBindAddress: "0",
	})
	if err != nil {
		return fmt.Errorf("cannot create the manager: %w", err)
	}
	if err := addController(mgr, logging.NewLogrLogger(logger), api); err != nil {
		return fmt.Errorf("cannot add the controller: %w", err)
	}
	return mgr.Start(signals.SetupSignalHandler())
}
