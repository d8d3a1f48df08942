//! A project's module that has the name of one in the standard library. Python imports the
//! project's, but pyright takes the library's unless the project is among its stub folders.

use lsphook_model::path::AbsPath;

use lsphook_tools::survey::Survey;

const LIBRARY: &str = "\
    aifc annotationlib argparse array ast asynchat asyncio asyncore atexit audioop base64 bdb \
    binascii bisect bz2 calendar cgi cgitb chunk cmath cmd code codeop colorsys compileall \
    compression concurrent configparser contextvars copy copyreg cProfile crypt csv ctypes \
    curses datetime dbm decimal difflib dis distutils doctest email ensurepip errno faulthandler \
    fcntl filecmp fileinput fnmatch fractions ftplib gc getopt getpass gettext glob graphlib grp \
    gzip hashlib heapq hmac html http imaplib imghdr imp inspect ipaddress itertools json \
    keyword lib2to3 linecache locale logging lzma mailbox mailcap math mimetypes mmap \
    modulefinder msilib msvcrt multiprocessing netrc nis nntplib nt nturl2path numbers opcode \
    operator optparse ossaudiodev pathlib pdb pickle pickletools pipes pkgutil platform plistlib \
    poplib pprint profile pstats pty pwd py_compile pyclbr pydoc pyexpat queue quopri random \
    readline reprlib resource rlcompleter runpy sched secrets select selectors shelve shlex \
    shutil signal smtpd smtplib sndhdr socket socketserver spwd sqlite3 sre_compile \
    sre_constants sre_parse ssl statistics stringprep struct subprocess sunau symtable sysconfig \
    syslog tabnanny tarfile telnetlib tempfile termios textwrap threading timeit tkinter token \
    tokenize tomllib trace traceback tracemalloc tty turtle unicodedata unittest urllib uu uuid \
    venv warnings wave weakref webbrowser winreg winsound wsgiref xdrlib xml xmlrpc zipapp \
    zipfile zlib zoneinfo";
/// Python has loaded these before it looks in a project, or the library's own stubs rest on them.
const FOUNDATIONS: &str = "\
    abc builtins codecs collections contextlib dataclasses encodings enum functools genericpath \
    importlib io marshal ntpath os posix posixpath re site stat string sys time types typing \
    zipimport";

/// Whether the root's modules should be found before the library's.
pub(super) fn hides_library(survey: &Survey, root: &AbsPath) -> bool {
    let is_here = |name: &str| {
        survey.has(root, &format!("{name}.py"))
            || (survey.has(root, name) && survey.has(&root.join(name), "__init__.py"))
    };
    // A package's modules have its name in front, and `typings` is the usual stub folder.
    !["__init__.py", "typings"].iter().any(|name| survey.has(root, name))
        && LIBRARY.split(' ').any(is_here)
        && !FOUNDATIONS.split(' ').any(is_here)
}
