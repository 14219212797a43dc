#!/usr/bin/env bash
# One sweep as a SLURM job array:  sbatch scripts/slurm.sh --config=quickstart --trials=10000 --out=runs/large
# Each job takes its share. After a timeout or a crash, submit it again with any number of jobs.
#SBATCH --job-name=swjax
#SBATCH --array=0-7
#SBATCH --cpus-per-task=8
#SBATCH --mem=8G
#SBATCH --time=04:00:00
#SBATCH --signal=B:TERM@60
#SBATCH --requeue

set -euo pipefail

# Shares are numbered from 0 without gaps, and an array's jobs need not be.
job=$SLURM_ARRAY_TASK_ID count=$SLURM_ARRAY_TASK_COUNT
first=$SLURM_ARRAY_TASK_MIN last=$SLURM_ARRAY_TASK_MAX
if ((last - first + 1 == count)); then
  share=$((job - first))
else
  # SLURM does not tell a job the others' numbers, and its step does not show that they are evenly spaced. So each job
  # claims the first free share, by a link beside SLURM's logs that only one can make. A requeued job finds its link.
  claims=slurm-$SLURM_ARRAY_JOB_ID.shares
  mkdir -p "$claims"
  for ((share = 0; share < count; share++)); do
    ln -s "job-$job" "$claims/$share" 2>/dev/null || true
    [[ $(readlink "$claims/$share") != "job-$job" ]] || break
  done
  if ((share == count)); then
    echo "slurm.sh: job $job could claim no share in $claims; the folder must allow symbolic links" >&2
    exit 1
  fi
fi

# `exec` lets swjax receive the signal, on which it saves its trials in mid-training.
exec swjax sweep --shard="$share/$count" "$@"
