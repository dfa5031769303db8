#!/usr/bin/env bash
# Runs a lidartools command as a Slurm job array, with a merge that waits for it:
#
#   SHARDS=32 submit.sh description.h5 describe /data/semantickitti --split train
#
# Run it again after a failure, and only the missing shards are redone. Pass site options through
# sbatch's own variables, such as SBATCH_PARTITION and SBATCH_TIMELIMIT. It prints the merge's job.
set -euo pipefail
target=$1
shift
shards=${SHARDS:-32}
cpus=${CPUS:-1}

# Shards of another command, or of another number of shards, are never taken for these.
parts=$target.parts/$(printf '%s\0' "$shards" "$@" | cksum | cut -d ' ' -f 1)
mkdir -p "$parts"
missing=()
for ((shard = 0; shard < shards; shard++)); do
  # A shard's file appears only when it is complete.
  [[ -e $parts/$shard.h5 ]] || missing+=("$shard")
done

after=()
if ((${#missing[@]})); then
  array=$(sbatch --parsable --array="$(IFS=,; echo "${missing[*]}")" --cpus-per-task="$cpus" \
    --job-name=shard --output="$parts/%a.log" /dev/stdin "$parts" "$shards" "$@" <<'JOB'
#!/usr/bin/env bash
exec lidartools "${@:3}" --shard "$SLURM_ARRAY_TASK_ID/$2" -o "$1/$SLURM_ARRAY_TASK_ID.h5"
JOB
  )
  after=(--dependency="afterok:${array%%;*}" --kill-on-invalid-dep=yes)
fi
echo "submitted ${#missing[@]} of $shards shards" >&2

sbatch --parsable "${after[@]}" --job-name=merge --output="$parts/merge.log" \
  /dev/stdin "$parts" "$target" <<'JOB'
#!/usr/bin/env bash
exec lidartools merge "$1"/*.h5 -o "$2"
JOB
