#!/bin/bash
# Runs as root in the guest of `cargo xtask service`, once in each of two boots. The first check to fail ends it.
set -eu
cd /srv

sudo() { "$@"; }

# Runs the line of the manual that has these words.
manual() { eval "$(grep -m1 "^sudo .*$1" fleet.md || echo false)"; }

check() {
  if "${@:2}"; then
    echo "ok      $1"
  else
    echo "FAILED  $1"
    journalctl --no-pager -n 40 -u prof -u collector
    prof doctor || true
    prof report /var/lib/prof -n 15
    exit 1
  fi
}

eventually() {
  for _ in $(seq 180); do "$@" && return; sleep 1; done
  false
}

is() { [[ $(systemctl show prof --value -p "$1") == "$2" ]]; }
said() { journalctl -u prof -o cat | grep -q "$1"; }
file_count() { find /var/lib/prof/ -name '*.data' 2>/dev/null | wc -l; }
has_files() { (($(file_count) >= $1)); }
rotates() { eventually has_files $(($(file_count) + 2)); }
fails() { ! "$@"; }

# Whether the stacks that match have this share of a process's samples in an input.
has_stacks() {
  prof fold "$1" --process "$2" 2>/dev/null | awk -v stack="$3" -v share="$4" '
    { all += $NF }
    $0 ~ stack { good += $NF }
    END { print "        " good + 0 " of " all + 0; exit !(good >= 20 && good >= share * all) }'
}

# On an emulated CPU, Python takes about as long to start as to run the script.
has_python() { has_stacks "$1" python3 'outer \\(work.py\\);(.*;)?leaf \\(work.py\\)' 0.3; }

# As another user, who keeps the programs in a private home.
work() {
  install -d -m 700 -o daemon /home/daemon
  install -m 700 -o daemon frameless work.py /home/daemon
  systemd-run --quiet --service-type=oneshot --uid=daemon -p PrivateTmp=yes --working-directory=/home/daemon "$@"
}

is_packaged() {
  ls /usr/share/{man/man1/prof.1.gz,bash-completion/completions/prof} \
    /usr/share/{zsh/vendor-completions/_prof,fish/vendor_completions.d/prof.fish} >/dev/null
}

starts_with_bpf() { eventually said 'recording with' && said 'recording with --call-graph full'; }

is_sandboxed() {
  local pid
  pid=$(systemctl show prof --value -p MainPID)
  grep -q '^Seccomp:.2' "/proc/$pid/status" && grep -q '^NoNewPrivs:.1' "/proc/$pid/status" &&
    ! grep -q '^Uid:.0' "/proc/$pid/status" && grep -q '^[^ ]* / ext4 ro' "/proc/$pid/mounts"
}

stops_cleanly() {
  systemctl stop prof
  is Result success && is ExecMainStatus 0 && ! prof fold "$(find /var/lib/prof/ -name '*.data' | sort | tail -1)" 2>&1 |
    grep unfinished
}

first_boot() {
  manual 'dpkg --install' >/dev/null
  check 'the package has the manual page and the completions' is_packaged
  check 'the service is switched off' is UnitFileState disabled
  check 'and does not run' is ActiveState inactive
  manual 'systemctl enable'
  check "it starts with whole stacks, at perf_event_paranoid $(cat /proc/sys/kernel/perf_event_paranoid)" \
    starts_with_bpf
  check 'it runs in its sandbox' is_sandboxed
  work /home/daemon/frameless leaf 3000
  work /usr/bin/python3 work.py
  check 'it rotates' rotates
  check 'stacks are whole without frame pointers' \
    has_stacks /var/lib/prof frameless '^frameless;_start;.*;main;outer;middle;leaf' 0.9
  check "Python's frames have names" has_python /var/lib/prof
  check "so have the kernel's" eval "prof fold /var/lib/prof 2>/dev/null | grep -q ';do_syscall_64;'"
  systemctl restart prof
  check 'it goes on after a restart' rotates
  systemctl kill --signal=KILL prof
  check 'it comes back after it is killed' eventually is NRestarts 1
  check 'and goes on' rotates
  touch booted
  echo '@@ the first boot is over'
}

second_boot() {
  check 'it starts with the machine' eventually is ActiveState active
  check 'and goes on' rotates
  check 'it keeps what it recorded before' has_python /var/lib/prof
  check 'it stops cleanly' stops_cleanly

  # The manual's settings for the Collector and for the service, with this machine as the server.
  block() { sed -n "/^\`\`\`$1/,/^\`\`\`/{/^\`\`\`/d;p}" fleet.md; }
  block yaml | sed 's|0.0.0.0|127.0.0.1|; s|/var/lib/otelcol|/srv|' >collector.yaml
  systemd-run --quiet --unit=collector /srv/otelcol --config=file:/srv/collector.yaml --feature-gates=service.profilesSupport
  mkdir /etc/systemd/system/prof.service.d
  block ini | sed 's|collector.example|127.0.0.1|' >/etc/systemd/system/prof.service.d/override.conf
  # This time without the capability that the package adds.
  touch /etc/systemd/system/prof.service.d/paranoid.conf
  echo 2 >/proc/sys/kernel/perf_event_paranoid
  systemctl daemon-reload
  systemctl start prof
  check 'it runs at perf_event_paranoid 2 without CAP_SYS_ADMIN' rotates
  check 'which it no longer has' fails eval 'systemctl show prof -p AmbientCapabilities | grep -q cap_sys_admin'
  work /usr/bin/python3 work.py
  check 'it stops cleanly while it sends' stops_cleanly
  check 'and has dropped nothing' said 'pushed [0-9]* samples$'
  systemctl stop collector
  check "the Collector has Python's frames" has_python profiles.pb

  systemctl start prof
  dpkg --remove prof >/dev/null
  check 'removing the package stops the service' is ActiveState inactive
  check 'and leaves the recordings' has_files 1
  journalctl --no-pager -u prof -o cat
  echo '@@ all is well'
}

if [[ -e booted ]]; then second_boot; else first_boot; fi
