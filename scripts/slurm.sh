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

# `exec` lets swjax receive the signal, on which it saves its trials in mid-training.
exec swjax sweep --shard="$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT" "$@"
