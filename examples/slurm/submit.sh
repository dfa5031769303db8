#!/usr/bin/env bash
# Runs a lidartools command as a Slurm job array, with a merge that waits for it:
#
#   SHARDS=32 submit.sh description.h5 describe /data/semantickitti --split train
#
# Run it again after a failure, and only the missing shards are redone; after an input has changed,
# all are. Pass site options through sbatch's own variables, such as SBATCH_PARTITION and
# SBATCH_TIMELIMIT. It prints the merge's job. It needs bash 4.2 and GNU find.
set -euo pipefail
target=$1
shift
shards=${SHARDS:-32}
cpus=${CPUS:-1}

# An array's indices must stay below MaxArraySize, which is 1,001 unless the site changed it.
most=$(scontrol show config 2>/dev/null | awk '$1 == "MaxArraySize" { print $3 }') || true
if ((shards > ${most:=1001})); then
  echo "$shards shards are more than the $most that a job array holds here (MaxArraySize)." >&2
  echo "Set SHARDS to $((most - 1)) or fewer, and raise CPUS to give each more threads." >&2
  exit 2
fi

# The name, size and times of every file that the command names, but for this script's own outputs.
list_inputs() {
  local argument path own
  own=$(readlink -m -- "$target")
  for argument in "$@"; do
    # A path may follow an equals sign, as in kitti=/data/kitti or --model=forest.h5.
    for path in "$argument" "${argument#*=}"; do
      if [[ -e $path ]]; then
        find -L "$(readlink -f -- "$path")" -type f -printf '%p\t%s %T@ %C@\n' |
          own=$own awk 'index($0, ENVIRON["own"] "\t") != 1 && index($0, ENVIRON["own"] ".parts/") != 1' |
          LC_ALL=C sort
        break
      fi
    done
  done
}

# Shards of another command, other inputs or another number of shards are never taken for these.
run=$({ printf '%s\0' "$shards" "$@" && list_inputs "$@"; } | sha256sum | cut -c 1-16)
parts=$target.parts/$run
mkdir -p "$parts"
missing=()
for ((shard = 0; shard < shards; shard++)); do
  # A shard's file appears only when it is complete.
  [[ -e $parts/$shard.h5 ]] || missing+=("$shard")
done

merging=(--parsable --job-name=merge --output="$parts/merge.log")
if ((${#missing[@]})); then
  array=$(sbatch --parsable --array="$(IFS=,; echo "${missing[*]}")" --cpus-per-task="$cpus" \
    --job-name=shard --output="$parts/%a.log" /dev/stdin "$parts" "$shards" "$@" <<'JOB'
#!/usr/bin/env bash
exec lidartools "${@:3}" --shard "$SLURM_ARRAY_TASK_ID/$2" -o "$1/$SLURM_ARRAY_TASK_ID.h5"
JOB
  )
  merging+=(--dependency="afterok:${array%%;*}" --kill-on-invalid-dep=yes)
fi
echo "submitted ${#missing[@]} of $shards shards" >&2

sbatch "${merging[@]}" /dev/stdin "$parts" "$target" <<'JOB'
#!/usr/bin/env bash
exec lidartools merge "$1"/*.h5 -o "$2"
JOB
