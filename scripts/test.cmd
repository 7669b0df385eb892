@echo off
rem scripts/test, for Windows.
setlocal
call "%~dp0setup.cmd" test
if errorlevel 1 exit /b 1
cd /d "%root%"
if not defined OPENBLAS_NUM_THREADS set OPENBLAS_NUM_THREADS=1
"%python%" -m pytest --numprocesses auto --dist worksteal %*
exit /b %errorlevel%
