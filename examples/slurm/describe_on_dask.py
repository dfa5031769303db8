"""Describe a dataset on Dask workers that dask-jobqueue starts through Slurm."""

import click
from dask_jobqueue import SLURMCluster

import lidartools


@click.command()
@click.argument("source")
@click.argument("output")
@click.option("--jobs", default=8, show_default=True, help="Slurm jobs, of one core each.")
@click.option("--interface", required=True, help="The network that reaches the nodes, such as ib0.")
def main(source: str, output: str, jobs: int, interface: str) -> None:
    """Set the queue, account and time limit in Dask's jobqueue.yaml."""
    # Dask runs whatever it is sent, so listen only on the cluster's own network.
    options = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with SLURMCluster(
        cores=1, memory="2GB", interface=interface, scheduler_options=options
    ) as cluster:
        cluster.scale(jobs=jobs)
        description = lidartools.describe(source, scheduler=cluster.scheduler_address)
    description.save(output)
    print(description)


if __name__ == "__main__":
    main()
