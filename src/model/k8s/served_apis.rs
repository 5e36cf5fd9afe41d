//! The APIs that every cluster serves, for the charts that ask.

use super::cluster_config::Version;

/// Each group and version, the minor release that brought it, and its kinds.
const BUILT_IN: [(&str, u32, &str); 27] = [
    (
        "v1",
        0,
        "Binding ComponentStatus ConfigMap Endpoints Event LimitRange Namespace Node \
         PersistentVolume PersistentVolumeClaim Pod PodTemplate ReplicationController \
         ResourceQuota Secret Service ServiceAccount",
    ),
    (
        "admissionregistration.k8s.io/v1",
        16,
        "MutatingWebhookConfiguration ValidatingWebhookConfiguration",
    ),
    (
        "admissionregistration.k8s.io/v1",
        30,
        "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding",
    ),
    ("apiextensions.k8s.io/v1", 16, "CustomResourceDefinition"),
    ("apiregistration.k8s.io/v1", 10, "APIService"),
    ("apps/v1", 9, "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet"),
    ("authentication.k8s.io/v1", 6, "TokenReview"),
    ("authentication.k8s.io/v1", 28, "SelfSubjectReview"),
    (
        "authorization.k8s.io/v1",
        6,
        "LocalSubjectAccessReview SelfSubjectAccessReview SelfSubjectRulesReview \
         SubjectAccessReview",
    ),
    ("autoscaling/v1", 2, "HorizontalPodAutoscaler"),
    ("autoscaling/v2", 23, "HorizontalPodAutoscaler"),
    ("batch/v1", 21, "CronJob Job"),
    ("certificates.k8s.io/v1", 19, "CertificateSigningRequest"),
    ("coordination.k8s.io/v1", 14, "Lease"),
    ("discovery.k8s.io/v1", 21, "EndpointSlice"),
    ("events.k8s.io/v1", 19, "Event"),
    ("flowcontrol.apiserver.k8s.io/v1", 29, "FlowSchema PriorityLevelConfiguration"),
    ("networking.k8s.io/v1", 19, "Ingress IngressClass NetworkPolicy"),
    ("networking.k8s.io/v1", 33, "IPAddress ServiceCIDR"),
    ("node.k8s.io/v1", 20, "RuntimeClass"),
    ("policy/v1", 21, "PodDisruptionBudget"),
    ("rbac.authorization.k8s.io/v1", 8, "ClusterRole ClusterRoleBinding Role RoleBinding"),
    ("resource.k8s.io/v1", 34, "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice"),
    ("scheduling.k8s.io/v1", 14, "PriorityClass"),
    ("storage.k8s.io/v1", 18, "CSIDriver CSINode StorageClass VolumeAttachment"),
    ("storage.k8s.io/v1", 24, "CSIStorageCapacity"),
    ("storage.k8s.io/v1", 34, "VolumeAttributesClass"),
];

/// As `group/version` and `group/version/Kind`. With no version, those of the newest release.
pub fn built_in_apis(version: Option<Version>) -> Vec<String> {
    let is_served = |minor| version.is_none_or(|own| own >= Version::new(1, minor, 0));
    let served = BUILT_IN.iter().filter(|(_, minor, _)| is_served(*minor));
    let names = served.flat_map(|(api, _, kinds)| {
        kinds.split(' ').map(move |kind| format!("{api}/{kind}")).chain([(*api).to_owned()])
    });
    names.collect()
}

/// Whether Kubernetes itself has this API group.
pub fn is_built_in_group(group: &str) -> bool {
    !group.contains('.') || BUILT_IN.iter().any(|(api, ..)| api.split('/').next() == Some(group))
}
