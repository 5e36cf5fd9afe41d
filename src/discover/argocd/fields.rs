//! What is understood of each field of Argo CD's objects.

use crate::common::yaml::Node;
use crate::discover::fields::{FieldTable, unmodelled};
use crate::discover::plan::UnmodelledField;
use crate::model::k8s::Object;
use crate::sync::argocd::{
    APPLICATION, APPLICATION_SET, PRUNE_AS_ORPHANS, RESPECT_IGNORED, SyncOptions, exempt_paths,
    is_sync_policy,
};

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
            syncPolicy.automated.selfHeal syncPolicy.managedNamespaceMetadata syncPolicy.syncOptions",
        harmless: "
            info project revisionHistoryLimit source.name source.helm.passCredentials
            source.helm.skipCrds source.helm.skipSchemaValidation source.helm.skipTests
            source.helm.version source.kustomize.version
            syncPolicy.retry",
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
    let Some(spec) = object.root.get("spec") else { return vec![] };
    let options = spec.items_at("syncPolicy.syncOptions").iter().filter_map(unknown_option);
    let ignored = ignored_managers(spec).into_iter().chain(exempt_fields(spec));
    let dry = spec.at("sourceHydrator.drySource").cloned();
    let spec = &dry.map_or_else(|| spec.clone(), |dry| spec.with("source", Some(dry)));
    unmodelled(&TABLES, object, spec).into_iter().chain(options).chain(ignored).collect()
}

/// Only the cluster knows which fields a manager has. That matters only if they are not sent.
fn ignored_managers(spec: &Node) -> Option<UnmodelledField> {
    let key = "managedFieldsManagers";
    let managers = spec.items_at("ignoreDifferences").iter().find_map(|rule| rule.get(key))?;
    let reason = format!("it does not send the fields that its `{key}` have");
    let help = "`kubectl get --show-managed-fields` shows whether a storage field is among them.";
    let is_respected = SyncOptions::of_application(spec).has(RESPECT_IGNORED);
    is_respected.then(|| UnmodelledField::new(key, reason, help, managers))
}

/// A field that a set does not update may be another in the cluster. Its sync policy is exempt
/// only so that an Application can be paused.
fn exempt_fields(spec: &Node) -> Option<UnmodelledField> {
    let key = "ignoreApplicationDifferences";
    let path = spec.items_at(key).iter().flat_map(exempt_paths).find(|it| !is_sync_policy(it))?;
    let reason = format!("its ApplicationSet does not update the fields in `{key}`");
    let help = "`argocd app get` shows what they are in the cluster.";
    Some(UnmodelledField::new(key, reason, help, path))
}

fn unknown_option(option: &Node) -> Option<UnmodelledField> {
    let text = option.text()?;
    let name = text.split('=').next().unwrap_or_default();
    // Orphaning is modelled for StatefulSets, but not for what operators make.
    let is_understood = SYNC_OPTIONS.contains(&name) && text != PRUNE_AS_ORPHANS;
    let reason = format!("its sync option `{text}` is not modelled");
    let help = "Look up whether it changes what this sync does to PVCs.";
    (!is_understood).then(|| UnmodelledField::new(name, reason, help, option))
}
