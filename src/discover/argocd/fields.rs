//! What is understood of each field of Argo CD's objects.

use crate::common::yaml::Node;
use crate::discover::fields::FieldTable;
use crate::discover::plan::UnmodelledField;
use crate::model::k8s::Object;
use crate::render::{Gap, GapKind};
use crate::sync::argocd::RESPECT_IGNORED;
use crate::sync::argocd::{APPLICATION, APPLICATION_SET, exempt_paths, is_sync_policy};

/// A plugin, jsonnet and each generator that is not evaluated have gaps of their own.
pub static TABLES: [FieldTable; 2] = [
    FieldTable {
        kind: APPLICATION,
        modelled: "
            destination.name destination.namespace destination.server sourceHydrator
            ignoreDifferences.group ignoreDifferences.kind ignoreDifferences.name
            ignoreDifferences.namespace ignoreDifferences.jqPathExpressions
            ignoreDifferences.jsonPointers ignoreDifferences.managedFieldsManagers
            source.chart source.path source.plugin source.ref source.repoURL source.targetRevision
            source.directory.exclude source.directory.include source.directory.jsonnet
            source.directory.recurse
            source.helm.apiVersions source.helm.fileParameters source.helm.ignoreMissingValueFiles
            source.helm.kubeVersion source.helm.namespace source.helm.parameters
            source.helm.releaseName source.helm.valueFiles source.helm.values
            source.helm.valuesObject
            source.kustomize.commonAnnotations source.kustomize.commonLabels
            source.kustomize.components source.kustomize.ignoreMissingComponents
            source.kustomize.images source.kustomize.labelIncludeTemplates
            source.kustomize.labelWithoutSelector source.kustomize.namePrefix
            source.kustomize.nameSuffix source.kustomize.namespace source.kustomize.patches
            source.kustomize.replicas source.kustomize.apiVersions source.kustomize.kubeVersion
            source.kustomize.commonAnnotationsEnvsubst source.kustomize.forceCommonAnnotations
            source.kustomize.forceCommonLabels
            syncPolicy.automated.allowEmpty syncPolicy.automated.enabled syncPolicy.automated.prune
            syncPolicy.automated.selfHeal syncPolicy.syncOptions",
        harmless: "
            info project revisionHistoryLimit source.name source.helm.passCredentials
            source.helm.skipCrds source.helm.skipSchemaValidation source.helm.skipTests
            source.helm.version source.kustomize.version
            syncPolicy.managedNamespaceMetadata syncPolicy.retry",
        not_modelled: "source.directory.disableExtensionFilter source.tagPrefix",
    },
    FieldTable {
        kind: APPLICATION_SET,
        modelled: "
            goTemplate ignoreApplicationDifferences template templatePatch
            syncPolicy.applicationsSync
            syncPolicy.preserveResourcesOnDeletion generators.selector generators.list
            generators.git.directories generators.git.files generators.git.pathParamPrefix
            generators.git.repoURL generators.git.revision generators.git.template
            generators.git.values generators.matrix generators.clusterDecisionResource
            generators.clusters generators.merge generators.plugin generators.pullRequest
            generators.scmProvider",
        harmless: "
            applyNestedSelectors generators.git.requeueAfterSeconds goTemplateOptions
            preservedFields strategy",
        not_modelled: "",
    },
];

/// The sync options that are modelled or harmless.
const SYNC_OPTIONS: [&str; 15] = [
    "ApplyOutOfSyncOnly",
    "ClientSideApplyMigration",
    "CreateNamespace",
    "Delete",
    "FailOnSharedResource",
    "Force",
    "Prune",
    "PruneLast",
    "PrunePropagationPolicy",
    "Replace",
    "RespectIgnoreDifferences",
    "ServerSideApply",
    "ServerSideDiff",
    "SkipDryRunOnMissingResource",
    "Validate",
];

pub fn caveats(object: &Object) -> Vec<UnmodelledField> {
    let table = TABLES.iter().find(|table| object.is(&table.kind));
    let Some((table, spec)) = table.zip(object.root.get("spec")) else { return vec![] };
    let options = spec.items_at("syncPolicy.syncOptions").iter().filter_map(unknown_option);
    let ignored = ignored_managers(spec).into_iter().chain(exempt_fields(spec));
    let dry = spec.at("sourceHydrator.drySource").cloned();
    let spec = &dry.map_or_else(|| spec.clone(), |dry| spec.with("source", Some(dry)));
    table.caveats(object, spec).into_iter().chain(options).chain(ignored).collect()
}

/// Only the cluster knows which fields a manager has. That matters only if they are not sent.
fn ignored_managers(spec: &Node) -> Option<UnmodelledField> {
    let mut options = spec.items_at("syncPolicy.syncOptions").iter().filter_map(Node::text);
    options.find(|option| *option == RESPECT_IGNORED)?;
    let managers = spec
        .items_at("ignoreDifferences")
        .iter()
        .find_map(|rule| rule.get("managedFieldsManagers"))?;
    let gap = Gap {
        subject: "managedFieldsManagers".to_owned(),
        reason: "it does not send the fields that its `managedFieldsManagers` have".to_owned(),
        help: "`kubectl get --show-managed-fields` shows whether a storage field is among them.",
        kind: GapKind::Setting,
    };
    Some(UnmodelledField { gap, written: managers.clone() })
}

/// A field that a set does not update may be another in the cluster. Its sync policy is exempt
/// only so that an Application can be paused.
fn exempt_fields(spec: &Node) -> Option<UnmodelledField> {
    let rules = spec.items_at("ignoreApplicationDifferences").iter();
    let mut paths = rules.flat_map(exempt_paths);
    let gap = Gap {
        subject: "ignoreApplicationDifferences".to_owned(),
        reason: "its ApplicationSet does not update the fields in `ignoreApplicationDifferences`"
            .to_owned(),
        help: "`argocd app get` shows what they are in the cluster.",
        kind: GapKind::Setting,
    };
    Some(UnmodelledField { gap, written: paths.find(|path| !is_sync_policy(path))?.clone() })
}

fn unknown_option(option: &Node) -> Option<UnmodelledField> {
    let text = option.text()?;
    let name = text.split('=').next().unwrap_or_default();
    // Orphaning leaves the PVCs that a deleted workload owns.
    let is_understood = SYNC_OPTIONS.contains(&name) && text != "PrunePropagationPolicy=orphan";
    let gap = Gap {
        subject: name.to_owned(),
        reason: format!("its sync option `{text}` is not modelled"),
        help: "Look up whether it changes what this sync does to PVCs.",
        kind: GapKind::Setting,
    };
    (!is_understood).then(|| UnmodelledField { gap, written: option.clone() })
}
