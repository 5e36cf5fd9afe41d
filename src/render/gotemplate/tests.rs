use std::fs;
use std::process::Command;

use super::*;
use crate::testing::node;

const ARGO: Dialect = Dialect::ApplicationSet { is_strict: false };
const VALUES: &str = r#"{env: Prod_EU, count: 3, big: 2000000, flag: true, none: "", path: a/b/c,
  zones: [b, a, ""], db: {size: 10Gi, tags: [x, {k: "1"}], sub: {"on": "yes", e: []}}}"#;

/// Each line is a template.
const TEMPLATES: &str = r#"{{ .env | lower }} {{ upper .env | trunc 4 }} {{ trunc -2 .env }}
{{ .count }} {{ int .big }} {{ add .count 1 2 }} {{ mul .count 2 }} {{ sub 1 .count }} {{ int "7" }}
{{ div 7 2 }} {{ mod 7 2 }} {{ max 1 .count }} {{ min 1 2 }} {{ add1 1 }} {{ atoi "x" }}
{{ if and .flag (not .none) }}a{{ else if eq .env "x" "y" }}b{{ else }}c{{ end }}
{{- range $i, $z := .zones }} {{ $i }}={{ $z | default "-" }} {{- end }}
{{ range until 2 }}.{{ end }}
{{ with .db }}{{ .size }}{{ $.env }}{{ end }}{{ range $k, $v := .db.sub }}{{ $k }}{{ end }}
{{ dig "db" "size" "1Gi" . }} {{ dig "db" "x" "y" "1Gi" . }} {{ index .db.tags 1 "k" }}
{{ toYaml .db | nindent 4 }}{{ toYaml .zones | indent 2 }} {{ toJson .db }} {{ toYaml .big }}
{{ .missing | default .count }} {{ coalesce .none .env }} {{ ternary 1 2 .flag }} {{ empty .none }}
{{ quote .env .count }} {{ squote .env }} {{ quote .missing }} {{ cat .env 1 }}
{{ toString .zones }}
{{ base .path }} {{ dir .path }} {{ splitList "/" .path | last }} {{ (split "/" .path)._1 }}
{{ replace "/" "-" .path }} {{ trimPrefix "a/" .path }} {{ trimSuffix "/c" .path }} {{ trim " a " }}
{{ trimAll "ac" .path }} {{ nospace "a b" }} {{ substr 2 9 .path }} {{ printf "%s-%03d" .env 7 }}
{{ contains "/" .path }} {{ hasPrefix "b" .path }} {{ hasSuffix "c" .path }} {{ has "a" .zones }}
{{ regexMatch "^\\w+$" .env }} {{ regexFind "[A-Z]{2}" .env }}
{{ regexReplaceAll "(.)/" .path "${1}" }}
{{ b64enc .env }} {{ b64enc .env | b64dec }} {{ sha256sum .env }} {{ (fromYaml "a: 1").a }}
{{ .zones | compact | sortAlpha | join "," }} {{ first .zones }}
{{ concat .zones (append (list 1) 2) }}
{{ get .db "x" }} {{ hasKey .db "size" }} {{ keys .db | sortAlpha }} {{ pick .db "size" }}
{{ omit (dict "a" 1 "b" 2) "a" }} {{ kindIs "map" .db }} {{ kindIs "string" .count }}
{{ rest .zones }} {{ initial .zones }} {{ reverse .zones }} {{ prepend .zones 1 | mustFirst }}
{{ uniq (list 1 2 1) }} {{ without .zones "" "b" }} {{ untilStep 1 6 2 }} {{ adler32sum .env }}
{{ regexReplaceAllLiteral "(.)/" .path "${1}" }} {{ kebabcase "a_b c-d" }} {{ ext "a.b/c.d" }}
{{ lt 1 2 }}"#;

fn known(text: &str) -> Result<String, Error> {
    evaluate(text, ARGO, &node(VALUES), Data::Known)
}

#[test]
fn agrees_with_helm() {
    let chart = tempfile::tempdir().unwrap();
    let write = |file: &str, text: &str| fs::write(chart.path().join(file), text).unwrap();
    fs::create_dir(chart.path().join("templates")).unwrap();
    write("Chart.yaml", "{apiVersion: v2, name: t, version: 1.0.0}");
    write("values.yaml", &format!("data: {VALUES}"));
    write("texts", TEMPLATES);
    let each = r#"{{ range .Files.Lines "texts" }}{{ tpl . $.Values.data | toJson }},{{ end }}"#;
    write("templates/all.yaml", &format!("all: [{each}]"));
    let output = Command::new("helm").arg("template").arg(chart.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let theirs = node(&String::from_utf8(output.stdout).unwrap());
    assert_eq!(theirs.items_at("all").len(), TEMPLATES.lines().count());
    for (template, wanted) in TEMPLATES.lines().zip(theirs.items_at("all")) {
        assert_eq!(known(template).as_deref(), Ok(wanted.text().unwrap()), "{template}");
    }
}

#[test]
fn refuses_what_it_cannot_evaluate_or_finish() {
    assert_eq!(known("{{ randAlpha 3 }}"), Err(Error::Function("randAlpha".into())));
    assert_eq!(known("{{ div 1 0 }}"), Err(Error::Function("div".into())));
    assert_eq!(known("{{ .big }}"), Err(Error::LargeNumber));
    assert_eq!(known("{{ if }"), Err(Error::Syntax { line: 1 }));
    let looping = r#"{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}"#;
    assert_eq!(known(looping), Err(Error::NestedTemplates));
    for endless in [
        "{{ range 1000000000 }}{{ end }}",
        "{{ $x := 1 }}{{ range 99 }}{{ $x = print $x $x }}{{ end }}",
        "{{ $x := 1 }}{{ range 9999 }}{{ $x = list $x }}{{ end }}",
        r#"{{ range 999 }}{{ printf "%9999d" 1 }}{{ end }}"#,
    ] {
        assert_eq!(known(endless), Err(Error::TooLarge), "{endless}");
    }
}

#[test]
fn a_stand_in_is_printed_and_decides_nothing() {
    let values = node("{name: unknown-cluster, env: prod}");
    let run = |text| evaluate(text, ARGO, &values, Data::WithStandIns);
    assert_eq!(run("{{ .env }}-{{ .name | normalize }}").unwrap(), "prod-unknown-cluster");
    for text in [r#"{{ eq .name "a" }}"#, "{{ if .name }}a{{ end }}", "{{ trunc 3 .name }}"] {
        assert_eq!(run(text), Err(Error::DependsOnUnknown), "{text}");
    }
}

#[test]
fn a_resource_set_has_its_own_marks_and_no_missing_keys() {
    let run = |text| evaluate(text, Dialect::ResourceSet, &node(VALUES), Data::Known);
    assert_eq!(run("{{ a }} << inputs.path | slugify >>").unwrap(), "{{ a }} a-b-c");
    assert_eq!(run("<< inputs.other >>"), Err(Error::MissingKey("other".into())));
}
