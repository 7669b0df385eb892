@echo off
rem scripts/demo, for Windows.
setlocal
call "%~dp0setup.cmd" demo
if errorlevel 1 exit /b 1
"%python%" "%root%\samples\mnist_cnn.py" %*
exit /b %errorlevel%
