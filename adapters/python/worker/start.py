"""Starts the worker. The adapter runs this file with the project's own interpreter."""

if __name__ == "__main__":
    from sm_worker.main import main

    main()
