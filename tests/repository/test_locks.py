import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait

from sosynth import Workspace
from sosynth.progress import Progress

HOLD = """
import sys
from pathlib import Path
from sosynth.repository.folder import Folder
from sosynth.repository.locks import locked
from sosynth.progress import Progress
with locked(Folder(Path(sys.argv[1]), None), Progress(), exclusive=False):
    print("held", flush=True)
    sys.stdin.read()
"""


def test_readers_share_a_workspace_and_a_writer_waits_until_they_are_gone(workspace, tidy):
    workspace.import_files(tidy("a,glucose,2024-01-01T10:00:00,,90"), "a")
    waiting = threading.Event()

    class Notes(Progress):
        def note(self, text):
            assert "Waiting" in text
            waiting.set()

    other = Workspace(workspace.path, progress=Notes())
    command = [sys.executable, "-c", HOLD, workspace.path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        assert reader.stdout.readline() == b"held\n"
        assert len(other.observations("a")) == 1
        assert not waiting.is_set()
        writer = threading.Thread(target=other.drop, args=["a"])
        writer.start()
        assert waiting.wait(60)
        with ThreadPoolExecutor() as pool:
            later = pool.submit(workspace.datasets)
            assert not wait([later], 1).done  # It does not pass the writer.
            reader.kill()
    writer.join()
    assert workspace.datasets() == []
