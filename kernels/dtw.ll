; ModuleID = 'dtw.c'
source_filename = "dtw.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable
define dso_local void @dtw(ptr nocapture noundef readonly %0, ptr nocapture noundef readonly %1, ptr nocapture noundef %2) local_unnamed_addr #0 !dbg !10 {
    #dbg_value(ptr %0, !18, !DIExpression(), !31)
    #dbg_value(ptr %1, !19, !DIExpression(), !31)
    #dbg_value(ptr %2, !20, !DIExpression(), !31)
    #dbg_value(i32 0, !21, !DIExpression(), !32)
  %4 = getelementptr inbounds i8, ptr %2, i64 100, !dbg !33
    #dbg_value(i32 0, !21, !DIExpression(), !32)
  %5 = getelementptr i8, ptr %2, i64 100, !dbg !34
  br label %6, !dbg !34

6:                                                ; preds = %3, %15
  %7 = phi i64 [ 0, %3 ], [ %16, %15 ]
  %8 = mul nuw nsw i64 %7, 100
  %9 = getelementptr i8, ptr %5, i64 %8
    #dbg_value(i64 %7, !21, !DIExpression(), !32)
  %10 = mul i64 %7, 100
  %11 = getelementptr inbounds i8, ptr %4, i64 %10
  %12 = getelementptr inbounds i32, ptr %0, i64 %7
    #dbg_value(i32 0, !23, !DIExpression(), !35)
  %13 = load i32, ptr %9, align 4
  br label %18, !dbg !36

14:                                               ; preds = %15
  ret void, !dbg !37

15:                                               ; preds = %18
  %16 = add nuw nsw i64 %7, 1, !dbg !38
    #dbg_value(i64 %16, !21, !DIExpression(), !32)
  %17 = icmp eq i64 %16, 20, !dbg !39
  br i1 %17, label %14, label %6, !dbg !34, !llvm.loop !40

18:                                               ; preds = %6, %18
  %19 = phi i32 [ %13, %6 ], [ %34, %18 ], !dbg !44
  %20 = phi i64 [ 0, %6 ], [ %35, %18 ]
    #dbg_value(i64 %20, !23, !DIExpression(), !35)
  %21 = getelementptr inbounds i32, ptr %11, i64 %20, !dbg !45
  %22 = getelementptr inbounds i8, ptr %21, i64 4, !dbg !46
    #dbg_value(ptr %22, !26, !DIExpression(), !47)
  %23 = getelementptr inbounds i8, ptr %21, i64 -96, !dbg !48
  %24 = load i32, ptr %23, align 4, !dbg !48, !tbaa !49
  %25 = tail call i32 @llvm.smin.i32(i32 %19, i32 %24), !dbg !44
    #dbg_value(i32 %25, !29, !DIExpression(), !47)
  %26 = getelementptr inbounds i8, ptr %21, i64 -100, !dbg !53
  %27 = load i32, ptr %26, align 4, !dbg !53, !tbaa !49
  %28 = tail call i32 @llvm.smin.i32(i32 %27, i32 %25), !dbg !55
    #dbg_value(i32 %28, !29, !DIExpression(), !47)
  %29 = load i32, ptr %12, align 4, !dbg !56, !tbaa !49
  %30 = getelementptr inbounds i32, ptr %1, i64 %20, !dbg !57
  %31 = load i32, ptr %30, align 4, !dbg !57, !tbaa !49
  %32 = sub nsw i32 %29, %31, !dbg !58
    #dbg_value(i32 %32, !30, !DIExpression(), !47)
  %33 = mul nsw i32 %32, %32, !dbg !59
  %34 = add nsw i32 %33, %28, !dbg !60
  store i32 %34, ptr %22, align 4, !dbg !61, !tbaa !49
  %35 = add nuw nsw i64 %20, 1, !dbg !62
    #dbg_value(i64 %35, !23, !DIExpression(), !35)
  %36 = icmp eq i64 %35, 24, !dbg !63
  br i1 %36, label %15, label %18, !dbg !36, !llvm.loop !64
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare i32 @llvm.smin.i32(i32, i32) #1

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7, !8}
!llvm.ident = !{!9}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, producer: "Debian clang version 19.1.7 (3~deb12u1)", isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "dtw.c", directory: ".", checksumkind: CSK_MD5, checksum: "34de7bed63034d52b5c36d6194e50d08")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = !{i32 7, !"debug-info-assignment-tracking", i1 true}
!9 = !{!"Debian clang version 19.1.7 (3~deb12u1)"}
!10 = distinct !DISubprogram(name: "dtw", scope: !1, file: !1, line: 4, type: !11, scopeLine: 4, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !17)
!11 = !DISubroutineType(types: !12)
!12 = !{null, !13, !13, !16}
!13 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !14, size: 64)
!14 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !15)
!15 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!16 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !15, size: 64)
!17 = !{!18, !19, !20, !21, !23, !26, !29, !30}
!18 = !DILocalVariable(name: "a", arg: 1, scope: !10, file: !1, line: 4, type: !13)
!19 = !DILocalVariable(name: "b", arg: 2, scope: !10, file: !1, line: 4, type: !13)
!20 = !DILocalVariable(name: "cost", arg: 3, scope: !10, file: !1, line: 4, type: !16)
!21 = !DILocalVariable(name: "i", scope: !22, file: !1, line: 5, type: !15)
!22 = distinct !DILexicalBlock(scope: !10, file: !1, line: 5, column: 3)
!23 = !DILocalVariable(name: "j", scope: !24, file: !1, line: 6, type: !15)
!24 = distinct !DILexicalBlock(scope: !25, file: !1, line: 6, column: 5)
!25 = distinct !DILexicalBlock(scope: !22, file: !1, line: 5, column: 3)
!26 = !DILocalVariable(name: "cell", scope: !27, file: !1, line: 7, type: !16)
!27 = distinct !DILexicalBlock(scope: !28, file: !1, line: 6, column: 34)
!28 = distinct !DILexicalBlock(scope: !24, file: !1, line: 6, column: 5)
!29 = !DILocalVariable(name: "best", scope: !27, file: !1, line: 8, type: !15)
!30 = !DILocalVariable(name: "gap", scope: !27, file: !1, line: 11, type: !15)
!31 = !DILocation(line: 0, scope: !10)
!32 = !DILocation(line: 0, scope: !22)
!33 = !DILocation(line: 5, column: 8, scope: !22)
!34 = !DILocation(line: 5, column: 3, scope: !22)
!35 = !DILocation(line: 0, scope: !24)
!36 = !DILocation(line: 6, column: 5, scope: !24)
!37 = !DILocation(line: 14, column: 1, scope: !10)
!38 = !DILocation(line: 5, column: 28, scope: !25)
!39 = !DILocation(line: 5, column: 21, scope: !25)
!40 = distinct !{!40, !34, !41, !42, !43}
!41 = !DILocation(line: 13, column: 5, scope: !22)
!42 = !{!"llvm.loop.mustprogress"}
!43 = !{!"llvm.loop.unroll.disable"}
!44 = !DILocation(line: 8, column: 18, scope: !27)
!45 = !DILocation(line: 7, column: 39, scope: !27)
!46 = !DILocation(line: 7, column: 43, scope: !27)
!47 = !DILocation(line: 0, scope: !27)
!48 = !DILocation(line: 8, column: 29, scope: !27)
!49 = !{!50, !50, i64 0}
!50 = !{!"int", !51, i64 0}
!51 = !{!"omnipotent char", !52, i64 0}
!52 = !{!"Simple C/C++ TBAA"}
!53 = !DILocation(line: 9, column: 11, scope: !54)
!54 = distinct !DILexicalBlock(scope: !27, file: !1, line: 9, column: 11)
!55 = !DILocation(line: 9, column: 11, scope: !27)
!56 = !DILocation(line: 11, column: 17, scope: !27)
!57 = !DILocation(line: 11, column: 24, scope: !27)
!58 = !DILocation(line: 11, column: 22, scope: !27)
!59 = !DILocation(line: 12, column: 26, scope: !27)
!60 = !DILocation(line: 12, column: 20, scope: !27)
!61 = !DILocation(line: 12, column: 13, scope: !27)
!62 = !DILocation(line: 6, column: 30, scope: !28)
!63 = !DILocation(line: 6, column: 23, scope: !28)
!64 = distinct !{!64, !36, !65, !42, !43}
!65 = !DILocation(line: 13, column: 5, scope: !24)
