//! What is understood of each field of Flux's objects.

use crate::discover::fields::{FieldTable, unmodelled};
use crate::discover::plan::UnmodelledField;
use crate::model::k8s::{Kind, Object};
use crate::sync::flux::{HELM_RELEASE, INPUT_PROVIDER, KUSTOMIZATION, RESOURCE_SET};

const SOURCES: &str = "source.toolkit.fluxcd.io";

/// A Kustomization whose source is no GitRepository has a gap of its own.
pub static TABLES: [FieldTable; 11] = [
    FieldTable {
        kind: Kind::new("source.extensions.fluxcd.io", "ArtifactGenerator"),
        modelled: "
            artifacts.copy.exclude artifacts.copy.from artifacts.copy.strategy artifacts.copy.to
            artifacts.name pathPattern sources",
        harmless: "artifacts.originRevision artifacts.revision commonMetadata",
        not_modelled: "",
    },
    FieldTable {
        kind: RESOURCE_SET,
        modelled: "
            commonMetadata inputStrategy.includeEmptyProviders inputStrategy.name inputs
            inputsFrom.apiVersion inputsFrom.kind inputsFrom.name inputsFrom.selector resources
            resourcesTemplate steps.resources steps.resourcesTemplate",
        harmless: "dependsOn serviceAccountName steps.name steps.timeout wait",
        not_modelled: "",
    },
    FieldTable {
        kind: INPUT_PROVIDER,
        modelled: "defaultValues type",
        harmless: "certSecretRef insecure schedule secretRef serviceAccountName",
        not_modelled: "filter selectors skip url",
    },
    FieldTable {
        kind: KUSTOMIZATION,
        modelled: "
            commonMetadata components deletionPolicy force ignoreMissingComponents images
            kubeConfig.secretRef namePrefix nameSuffix patches path postBuild.substitute
            postBuild.substituteFrom postBuild.substituteStrategy prune sourceRef suspend
            targetNamespace",
        harmless: "
            buildMetadata decryption dependsOn healthCheckExprs healthChecks interval retryInterval
            serviceAccountName timeout wait",
        not_modelled: "ignore kubeConfig.configMapRef",
    },
    FieldTable {
        kind: HELM_RELEASE,
        modelled: "
            chart.spec.chart chart.spec.ignoreMissingValuesFiles chart.spec.reconcileStrategy
            chart.spec.sourceRef chart.spec.valuesFiles chart.spec.version chartRef
            kubeConfig.secretRef postRenderers.kustomize.images postRenderers.kustomize.patches
            releaseName storageNamespace suspend targetNamespace upgrade.chartNameChangeStrategy
            upgrade.force upgrade.remediation upgrade.strategy values valuesFrom.kind
            valuesFrom.name valuesFrom.optional valuesFrom.targetPath valuesFrom.valuesKey
            commonMetadata uninstall.deletionPropagation upgrade.disableHooks
            upgrade.preserveValues upgrade.serverSideApply valuesFrom.literal",
        harmless: "
            chart.metadata chart.spec.interval chart.spec.verify dependsOn driftDetection
            healthCheckExprs install interval maxHistory persistentClient postRenderStrategy
            rollback serviceAccountName test timeout uninstall.disableHooks uninstall.disableWait
            uninstall.keepHistory uninstall.timeout upgrade.cleanupOnFail upgrade.crds
            upgrade.disableOpenAPIValidation upgrade.disableSchemaValidation
            upgrade.disableTakeOwnership upgrade.disableWait upgrade.disableWaitForJobs
            upgrade.timeout waitStrategy",
        not_modelled: "kubeConfig.configMapRef",
    },
    FieldTable {
        kind: Kind::new(SOURCES, "GitRepository"),
        modelled: "ignore ref.branch ref.commit ref.name ref.semver ref.tag url",
        harmless: "
            interval provider proxySecretRef recurseSubmodules secretRef serviceAccountName timeout
            verify",
        not_modelled: "include sparseCheckout suspend",
    },
    FieldTable {
        kind: Kind::new(SOURCES, "OCIRepository"),
        modelled: "ref.digest ref.semver ref.semverFilter ref.tag url",
        harmless: "
            certSecretRef insecure interval layerSelector provider proxySecretRef secretRef
            serviceAccountName timeout verify",
        not_modelled: "ignore suspend",
    },
    FieldTable {
        kind: Kind::new(SOURCES, "HelmRepository"),
        modelled: "url",
        harmless: "
            accessFrom certSecretRef insecure interval passCredentials provider secretRef timeout
            type",
        not_modelled: "suspend",
    },
    FieldTable {
        kind: Kind::new(SOURCES, "HelmChart"),
        modelled: "chart ignoreMissingValuesFiles reconcileStrategy sourceRef valuesFiles version",
        harmless: "interval verify",
        not_modelled: "suspend",
    },
    FieldTable {
        kind: Kind::new(SOURCES, "Bucket"),
        modelled: "",
        harmless: "
            certSecretRef insecure interval provider proxySecretRef region secretRef
            serviceAccountName sts timeout",
        not_modelled: "bucketName endpoint ignore prefix suspend",
    },
    FieldTable {
        kind: Kind::new(SOURCES, "ExternalArtifact"),
        modelled: "",
        harmless: "",
        not_modelled: "sourceRef",
    },
];

pub fn caveats(object: &Object) -> Vec<UnmodelledField> {
    object.root.get("spec").map(|spec| unmodelled(&TABLES, object, spec)).unwrap_or_default()
}
