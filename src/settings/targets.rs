//! Targets and feature gates, the same from a flag as from the file.

use crate::platform::{Platform, Product};
use crate::predict;
use crate::problem::Problem;
use crate::profile::Profile;

pub fn platform_from_flags(
    targets: &[(String, String)],
    gates: &[(String, String)],
    profiles: &[&'static Profile],
) -> Result<Platform, Problem> {
    let mut platform = Platform { profiles: profiles.to_vec(), ..Platform::default() };
    for (name, version) in targets {
        set_target(&mut platform, name, version)?;
    }
    for (name, value) in gates {
        let is_on = value.to_lowercase().parse().map_err(|_| {
            Problem::new(format!("the feature gate `{name}` is set to `{value}`"))
                .help(format!("Write `{name}=true` or `{name}=false`."))
        })?;
        set_gate(&mut platform, name, is_on)?;
    }
    Ok(platform)
}

pub fn set_target(platform: &mut Platform, name: &str, version: &str) -> Result<(), Problem> {
    let product = product(platform, name)?;
    let version = version.parse().map_err(|()| {
        Problem::new(format!("`{version}` is not a version of {}", product.title))
            .help(format!("Write MAJOR.MINOR or MAJOR.MINOR.PATCH, such as {}.", product.newest))
    })?;
    platform.versions.insert(product.name, version);
    Ok(())
}

/// A bare name sets the gate of that name in every product; `product/Name` sets one.
pub fn set_gate(platform: &mut Platform, name: &str, is_on: bool) -> Result<(), Problem> {
    let (products, name) = match name.split_once('/') {
        Some((owner, name)) => (vec![product(platform, owner)?], name),
        None => (predict::products(&platform.profiles), name),
    };
    let known = || products.iter().flat_map(|it| it.gates.iter().map(|gate| (it.name, gate.name)));
    if known().all(|(_, gate)| gate != name) {
        return Err(Problem::unknown("feature gate", name, known().map(|(_, gate)| gate)));
    }
    platform.gates.extend(known().filter(|(_, gate)| *gate == name).map(|key| (key, is_on)));
    Ok(())
}

fn product(platform: &Platform, name: &str) -> Result<&'static Product, Problem> {
    let products = predict::products(&platform.profiles);
    let found = products.iter().find(|product| product.name == name).copied();
    found.ok_or_else(|| Problem::unknown("target", name, products.iter().map(|it| it.name)))
}
