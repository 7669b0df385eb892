@echo off
rem Shared by the scripts beside it, as setup.sh is. It sets root and python, and installs the project's packages and
rem those of the list that its argument names, unless they are up to date.
for %%f in ("%~dp0..") do set "root=%%~ff"
set "python=%root%\.venv\Scripts\python.exe"

if exist "%python%" goto install
set "base="
for %%p in (py python) do if not defined base call :try %%p
if not defined base (
    echo Python 3.11 or later is needed. 1>&2
    exit /b 1
)
echo Making a virtual environment in "%root%\.venv" 1>&2
%base% -m venv --clear "%root%\.venv"
if errorlevel 1 exit /b 1

:install
pushd "%root%"
set "stamp=.venv\installed-%1"
cd >"%stamp%.wanted"
for /d %%p in (packages\*) do type "%%p\pyproject.toml" >>"%stamp%.wanted"
for %%f in (scripts\requirements\*.txt) do type "%%f" >>"%stamp%.wanted"
"%python%" -c "import filecmp, sys; sys.exit(not filecmp.cmp(*sys.argv[1:], shallow=False))" "%stamp%" "%stamp%.wanted" 2>nul
if not errorlevel 1 goto ready
echo Installing the Python packages 1>&2
"%python%" -m pip install --quiet --disable-pip-version-check -r scripts\requirements\project.txt -r scripts\requirements\%1.txt
if errorlevel 1 (
    popd
    exit /b 1
)
copy /y "%stamp%.wanted" "%stamp%" >nul

:ready
popd
exit /b 0

:try
%1 -c "import sys; sys.exit(sys.version_info < (3, 11))" 2>nul
if not errorlevel 1 set "base=%1"
exit /b 0
