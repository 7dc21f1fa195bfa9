//! The labels of a process: its title, its cgroup, and what the cgroup's path shows.

use prof_model::Label;

use crate::records::Description;

/// As `docker ps` and its like show an id.
const SHORT_ID: usize = 12;

pub(super) fn of(description: &Description) -> Vec<(&'static str, String)> {
    let path = description.cgroup.as_deref();
    let innermost = |find: fn(&str) -> Option<String>| path?.rsplit('/').find_map(find);
    let labels = [
        (Label::CGROUP, description.cgroup.clone()),
        (Label::UNIT, innermost(unit)),
        (Label::CONTAINER, innermost(container)),
        (Label::POD, innermost(pod)),
        (Label::COMMAND_LINE, description.title.clone()),
    ];
    labels.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

fn unit(folder: &str) -> Option<String> {
    [".service", ".scope"].iter().any(|kind| folder.ends_with(kind)).then(|| folder.to_owned())
}

fn container(folder: &str) -> Option<String> {
    let id = folder.split(['-', '.', ':']).find(|word| word.len() == 64 && is_hex(word)).map(|id| &id[..SHORT_ID]);
    // A container's monitor runs outside it, in a cgroup that has its id.
    id.filter(|_| !folder.contains("conmon")).or(folder.strip_prefix("lxc.payload.")).map(str::to_owned)
}

/// The path has a pod's UID, not its name. systemd's driver writes it with underscores.
fn pod(folder: &str) -> Option<String> {
    let uid = folder.rsplit_once("pod")?.1.split(['.', ':']).next()?.replace('_', "-");
    let digits = uid.replace('-', "");
    (digits.len() == 32 && is_hex(&digits)).then_some(uid)
}

fn is_hex(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_shows_its_unit_container_and_pod() {
        let (id, uid) = ("0123456789abcdef".repeat(4), "1b2c3d4e-0000-4111-8222-333344445555");
        let pod_slice = format!("kubepods-burstable-pod{}.slice", uid.replace('-', "_"));
        let in_pod = format!("container=0123456789ab pod={uid}");
        let cases = [
            ("/".to_owned(), String::new()),
            ("/system.slice/nginx.service".to_owned(), "unit=nginx.service".to_owned()),
            ("/user.slice/user@1000.service/app.slice/a.service/sub".to_owned(), "unit=a.service".to_owned()),
            (format!("/docker/{id}"), "container=0123456789ab".to_owned()),
            (format!("/system.slice/docker-{id}.scope"), format!("unit=docker-{id}.scope container=0123456789ab")),
            (format!("/machine.slice/libpod-conmon-{id}.scope"), format!("unit=libpod-conmon-{id}.scope")),
            ("/lxc.payload.web/system.slice/cron.service".to_owned(), "unit=cron.service container=web".to_owned()),
            (format!("/kubepods/besteffort/pod{uid}/{id}"), in_pod.clone()),
            (format!("/kubepods.slice/{pod_slice}/crio-{id}.scope"), format!("unit=crio-{id}.scope {in_pod}")),
            (format!("/{pod_slice}:cri-containerd:{id}"), in_pod.clone()),
        ];
        for (path, expected) in cases {
            let labels = of(&Description { cgroup: Some(path.clone()), title: None });
            let shown: Vec<String> = labels[1..].iter().map(|(key, value)| format!("{key}={value}")).collect();
            assert_eq!((&labels[0].1, shown.join(" ")), (&path, expected));
        }
    }
}
