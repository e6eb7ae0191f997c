"""Where calls are computed: in threads, or in processes that share one copy of the index.

A search makes thousands of Python calls, and holds the interpreter's lock for about a quarter of its time, so threads
cannot use many cores. With processes, a server has three kinds:

- The front is the one that was started. It has the ports, limits, metrics and log, and loads no search code.
- The template (`__main__.py`) loads the index and the kernels, and forks workers. It has one thread and has never run
  gRPC, which is what makes forking safe.
- A worker computes one job at a time. Its memory is the template's, apart from the pages that it writes.
"""
